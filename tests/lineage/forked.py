"""A project whose jobs note that they ran, and the flags that its tests share."""

from harness import Project

# The job runs to its end before the submission does.
CLUSTER = (
    *("--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1"),
    *("--cluster-generic-submit-cmd", "sh -c 'echo >> submitted; sh \"$0\" >&2; echo 1'"),
)


class Forked(Project):
    def ran(self):
        """The jobs that have written their name to the file `ran` since the last call."""
        names = self.read("ran").split() if (self / "ran").exists() else []
        (self / "ran").unlink(missing_ok=True)
        return sorted(names)
