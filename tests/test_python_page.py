import doctest
import re

from harness import ROOT

import snakemake_filecontract as fc

PAGE = (ROOT / "docs/python.md").read_text()


def test_it_names_all_that_the_package_exports():
    assert [name for name in dir(fc) if not re.search(rf"`{name}[(`]", PAGE)] == []


def test_its_examples_give_what_it_shows(here):
    session = {}

    def run(text):
        examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
        examples.globs = session
        failed, attempted = doctest.DocTestRunner(verbose=False).run(examples, clear_globs=False)
        assert attempted and not failed

    before, after = PAGE.split("Suppose that a guarded run")
    run(before)
    here.snakefile("""
        rule count:
            input: "north.csv"
            output: "lines.txt"
            shell: "wc -l < {input} > {output}"
    """)
    here.run()
    run(after)
