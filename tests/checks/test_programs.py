"""Checks that run the user's program, function or package."""

import psutil
import pytest

AWKWARD = "-a b;$(touch pwned) 'c\" {path}*.txt"


@pytest.mark.parametrize(
    "command",
    [
        "grep -q good {path}",
        "'[ -n x ] && grep -q good \"{path}\"'",
        "cat {path} | grep -q good",
        "cat '{path}' | awk '/good/ {found=1} END {exit !found}'",
        "sh -c 'grep -q good {path}'",
        '[grep, -q, good, "{path}"]',
        '{run: "grep -q good {path:q}", timeout: 50}',
    ],
)
def test_the_path_reaches_a_command_as_one_argument(project, codes, command):
    assert codes(AWKWARD, "good", f"command: {command}") == []
    assert codes(AWKWARD, "bad", f"command: {command}") == ["COMMAND_FAILED"]
    assert not (project / "pwned").exists()


def test_a_failing_command_is_quoted_with_its_stderr(findings):
    check = "command: seq 100000 >&2; echo bad {sample} >&2; exit 3"
    (finding,) = findings("s1.txt", "", check, path="{sample}.txt")
    assert finding.found.startswith("exit code 3")
    assert finding.found.endswith("100000\nbad s1")
    assert len(finding.found) < 2100


def test_a_command_that_cannot_give_a_verdict_refuses(project, codes):
    assert codes("a", "", "command: no-such-program {path}") == ["CHECK_CRASHED"]
    assert codes("a", "", "command: sh -c 'kill -SEGV $$'") == ["CHECK_CRASHED"]
    check = "command: {run: 'sleep 100 & echo $! > pid; wait', timeout: 2}"
    assert codes("a", "", check) == ["CHECK_TIMED_OUT"]
    child = int(project.read("pid"))
    assert not psutil.pid_exists(child) or psutil.Process(child).status() in ("zombie", "dead")


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("print('chatter')", None, ""),
        ("return path.read_text() == 'text' and wildcards == {'any': 'a'}", None, ""),
        ("return False", "FUNCTION_FAILED", "returned False"),
        ("yield 'too few genes'", "FUNCTION_FAILED", "too few genes"),
        ("assert 1 > 2", "FUNCTION_FAILED", "assert 1 > 2"),
        ("return 1 / 0", "CHECK_CRASHED", "ZeroDivisionError: division by zero (own.py:2)"),
        ("return 7", "CHECK_CRASHED", "TypeError"),
        ("exit(0)", "CHECK_CRASHED", "exit code 0"),
        ("while True: pass", "CHECK_TIMED_OUT", "still running"),
    ],
)
def test_a_python_function(project, findings, body, code, said):
    project.write("own.py", f"def enough(path, wildcards):\n    {body}\n")
    seconds = 1 if code == "CHECK_TIMED_OUT" else 100
    found = findings("a", "text", f"python: {{function: 'own.py:enough', timeout: {seconds}}}")
    assert [finding.code for finding in found] == ([code] if code else [])
    assert all(said in finding.found for finding in found)


def test_another_package_adds_a_check_through_an_entry_point(project, monkeypatch, codes):
    project.write("site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    points = "[filecontract.checks]\nstarts_with = extra_checks:STARTS_WITH\nbroken = absent:X\n"
    project.write("site/extra-1.dist-info/entry_points.txt", points)
    project.write(
        "site/extra_checks.py",
        """
        from snakemake_filecontract.checks import CheckType

        def build(prefix, workdir):
            def check(candidate):
                if not candidate.path.read_text().startswith(prefix):
                    yield candidate.finding("BAD_START", prefix, "other text", "Add it.")
            return check

        STARTS_WITH = CheckType("starts_with", {"type": "string"}, build)
        """,
    )
    monkeypatch.syspath_prepend(project / "site")
    assert codes("a", "hello", "starts_with: he") == []
    assert codes("a", "bye", "starts_with: he") == ["BAD_START"]
    assert codes("a", b"\xff", "starts_with: he") == ["CHECK_CRASHED"]
