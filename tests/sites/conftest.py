import pytest


@pytest.fixture
def pair(project, mode):
    """One job that makes a file and a folder from `value`, then does what the file `then` says."""
    project.snakefile("""
        rule make:
            input: "value"
            output: file="out/a.txt", folder=directory("out/d")
            shell: "mkdir {output.folder}; cat {input} | tee {output.folder}/b > {output.file};"
                   "bash then"
    """)
    project.write("value", "old")
    project.write("then")
    project.results = lambda: {project.read("out/a.txt"), project.read("out/d/b")}
    return project
