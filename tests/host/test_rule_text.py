from snakemake_filecontract.lineage.store import Store

SNAKEFILE = """
    NAME = "Ada"
    MORE = {"spread": NAME}
    rule all:
        input: "typed", "built", "again", "borrowed", "looped"
    rule typed:
        output: "typed"
        params: 3, least=[1, "a"], who=NAME, late=lambda w: NAME.lower(), **MORE
        shell: "echo {params.who} {NAME} "
               "> {output}"
    rule built:
        output: "built"
        shell: f"echo {NAME} > {{output}}"
    use rule typed as again with:
        output: "again"
        params: least=2, who=NAME * 2
    module other:
        snakefile: "other.smk"
    use rule lent from other as borrowed with:
        params: n=NAME
    for word in [NAME]:
        rule:
            output: "looped"
            params: word=word
            shell: "echo " + word + " > {output}"
"""
OTHER = """
    rule lent:
        output: "borrowed"
        params: n=1, m=2
        shell: "echo {params.n} > {output}"
"""


def test_a_record_has_what_the_rule_wrote_and_no_value_that_was_filled_in(project):
    project.write("Snakefile", SNAKEFILE)
    project.write("other.smk", OTHER)
    project.run()
    store = Store(project.path)
    written = {
        name: store.record(store.read(name).latest).job.written
        for name in ("typed", "built", "again", "borrowed", "looped")
    }
    assert "ada" not in str(written).lower()
    assert written["typed"]["params"] == {"0": 3, "least": [1, "a"]}
    assert written["typed"]["expressions"]["late"] == "lambda w: NAME.lower()"
    assert written["typed"]["expressions"]["who"] == "NAME"
    assert written["typed"]["command"] == "echo {params.who} {NAME} > {output}"
    assert written["built"]["command"] == "f'echo {NAME} > {{output}}'"
    assert written["again"]["params"] == {"0": 3, "least": 2}
    assert written["borrowed"]["params"] == {"m": 2}
    assert written["borrowed"]["expressions"] == {"n": "[computed]"}
    assert written["looped"]["expressions"] == {"word": "word"}
