import json
import re
import shutil
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract import stored
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.release.tables import write_report
from snakemake_filecontract.tables.figures import report
from snakemake_filecontract.tables.figures.numbers import Speller
from snakemake_filecontract.tables.figures.options import NumberFormat, ReportOptions

HOSTILE = "<script>alert(1)</script>"
EXPORT = f"Keyword,Position,CPC\n{HOSTILE},1,1.25\ntent,3,\nboots,-2,0.5\n"
FOLDER = Path("reports/r1")
PARITY = [Path("artifacts/parity/r1/rankings.parity.json")]
FIGURES = {
    "count": {"title": HOSTILE, "sql": "SELECT count(*) FROM rankings"},
    "cost": {"sql": "WITH rankings AS (FROM Rankings) SELECT sum(CPC) FROM rankings;"},
    "rows": {"sql": "SELECT Position, Keyword FROM rankings"},
    "bars": {"kind": "bar", "sql": "SELECT Keyword, Position, CPC FROM rankings"},
    "line": {"kind": "line", "sql": "SELECT Position, CPC FROM rankings"},
    "none": {"kind": "line", "sql": "SELECT Keyword, CPC FROM rankings WHERE false"},
}


@pytest.fixture
def make(publish, here):
    snapshot = publish(EXPORT)

    def make(figures=FIGURES, **page):
        for name, content in report.make_report(
            snapshot.path, snapshot.digest, ReportOptions.parse(page, figures), PARITY, FOLDER
        ).items():
            here.write(FOLDER / name, content)
        return json.loads(here.read(FOLDER / "figures.json"))

    return make


def test_each_figure_is_traced_and_source_text_stays_text(make, here):
    figures = {figure["name"]: figure for figure in make()["figures"]}
    assert (figures["count"]["value"], figures["cost"]["value"]) == (3, "1.75")
    assert figures["rows"]["value"]["rows"] == [[-2, "boots"], [1, HOSTILE], [3, "tent"]]
    digest = fc.verify("publish/r1").digest
    assert {figure["snapshot"]["digest"] for figure in figures.values()} == {digest}
    page = here.read(FOLDER / "report.html")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("Source: rankings; release r1, version 1.0") == len(FIGURES)
    assert page.count('<div class="bar">') == 6


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT 42", "UNTRACEABLE"),
        ("WITH rankings AS (SELECT 42) FROM rankings", "UNTRACEABLE"),
        ("SELECT count(*) FROM rankings, 'in/0.csv'", "UNTRACEABLE"),
        ("SELECT count(*) FROM rankings, read_text('r.csv')", "UNTRACEABLE"),
        ("SELECT count(*) FROM rankings, duckdb_settings()", "UNTRACEABLE"),
        ("SELECT max(Position) * random() FROM rankings", "UNTRACEABLE"),
        ("SELECT current_date, Position FROM rankings", "UNTRACEABLE"),
        ("SELECT Position FROM rankings USING SAMPLE 1", "UNTRACEABLE"),
        ("COPY rankings TO 'stolen.csv'", "UNTRACEABLE"),
        ("FROM rankings; COPY rankings TO 'stolen.csv'", "UNTRACEABLE"),
        ('WITH "r.csv" AS (FROM "r.csv") SELECT count(*) FROM rankings, "r.csv"', "QUERY_FAILED"),
        ("SELECT nothing FROM rankings", "QUERY_FAILED"),
        ("SELECT age(TIMESTAMP '2024-01-01')::VARCHAR FROM rankings", "UNTRACEABLE"),
        ("SELECT INTERVAL (Position) DAY FROM rankings", "QUERY_FAILED"),
        ("SELECT list(Position) FROM rankings", "FIGURE_SHAPE"),
        ("SELEKT", "QUERY_FAILED"),
        ("SELECT Keyword::INTEGER FROM rankings", "QUERY_FAILED"),
        ("SELECT * FROM rankings, range(1000)", "FIGURE_SHAPE"),
    ],
)
def test_a_figure_that_cannot_be_traced_stops_the_report(make, here, sql, code):
    with pytest.raises(fc.Refusal, match=f"{code} figures.bad"):
        make(FIGURES | {"bad": {"sql": sql}})
    assert not (here / "reports").exists()
    assert not (here / "stolen.csv").exists()


@pytest.mark.parametrize(
    ("cell", "style", "text"),
    [
        ("118726350.2600000000047", {}, "118,726,350.26"),
        (0.1 + 0.2, {}, "0.3"),
        (2**63 + 1, {}, "9,223,372,036,854,775,809"),
        ("0.00012345", {}, "0.000123"),
        (1e-12, {}, "1e-12"),
        ("-1200.5", {"prefix": "$", "decimals": 2}, "-$1,200.50"),
        ("2.5", {"decimals": 0, "unit": "kg"}, "3\xa0kg"),
        ("-0.004", {"decimals": 2}, "0.00"),
        (0.12345, {"percent": True}, "12.3%"),
        (999_960, {"compact": True}, "1.0M"),
        (2026, {"thousands": False}, "2026"),
        (None, {"prefix": "$"}, "\u2013"),
    ],
)
def test_how_the_page_spells_a_number(cell, style, text):
    assert Speller(NumberFormat(**style), ",.", [cell])(cell) == text


def test_the_page_is_as_configured_and_the_exact_value_stays_beside_it(make, here):
    label = "a label that is far too long to stand beside a bar " * 3
    figures = {
        "third": {"sql": "SELECT sum(CPC) * 1000.001 FROM rankings", "format": {"unit": HOSTILE}},
        "bars": {"kind": "bar", "note": HOSTILE, "sql": f"SELECT '{label}', CPC FROM rankings"},
        "years": {"sql": "SELECT 2025 + Position AS year, CPC FROM rankings"},
    }
    data = make(figures, title=f"Rankings {HOSTILE}", notes=["For May."], decimal_mark=",")
    assert data["figures"][0]["value"] == "1750.00175"
    page = here.read(FOLDER / "report.html")
    shown = "<title>Rankings &lt;", "For May.", ">1.750,00\xa0&lt;", label, ">2026<", ">0.csv<"
    assert [text for text in shown if text not in page] == []
    assert "<script" not in page


def test_the_page_shows_the_warnings_of_the_publication_in_plain_words(publish, here):
    here.contract("")
    snapshot = publish(EXPORT + "total,900,1", publish_sources=False)
    options = ReportOptions.parse({}, FIGURES)
    contents = report.make_report(snapshot.path, snapshot.digest, options, PARITY, FOLDER)
    for name, content in contents.items():
        here.write(FOLDER / name, content)
    page = here.read(FOLDER / "report.html")
    shown = (
        "3 warnings",
        "in/0.csv, line 5, looks like a total or a note, but was counted as data.",
        "in/0.csv ends without a line break.",
        "filecontract.yaml is meant to hold",
        "The original files behind rankings are not part of the release.",
    )
    assert [text for text in shown if text not in page] == []
    ours = "parity|projection|gate|snapshot|registry|admission|oracle|canonical|export|edition"
    assert re.findall(f"(?i){ours}", page) == []

    shutil.rmtree("in")  # A reader has the release, but not the exports.
    data = report.verify_report(FOLDER) | {"warnings": []}
    (FOLDER / "figures.json").write_bytes(stored.to_bytes(data))
    (FOLDER / "report.html").write_bytes(report._page(stored.to_bytes(data)))
    with pytest.raises(fc.Refusal, match=r"(?s)FIGURE_MISMATCH.*warnings"):
        report.verify_report(FOLDER)


def test_a_format_for_a_column_that_the_figure_lacks_is_refused(make):
    with pytest.raises(fc.Refusal, match=r"COLUMN_MISSING figures\.rows"):
        make({"rows": FIGURES["rows"] | {"formats": {"Positon": {"decimals": 1}}}})


def test_a_page_that_was_sent_still_verifies_after_its_figures_have_changed(publish, here):
    snapshot = publish(EXPORT)
    sections = {
        "discovery": {"registry": "r.csv"},
        "publish": {"run_id": "r1", "version": "1.0"},
        "tables": {"rankings": {"columns": {"CPC": "decimal"}}},
    }
    outputs = [FOLDER / "report.html", FOLDER / "figures.json"]
    for name in ("count", "cost"):
        config = Config.parse(sections | {"figures": {name: FIGURES[name]}})
        write_report(outputs, config, snapshot.path, snapshot.digest)
        shutil.copy(outputs[0], f"{name}.html")
    assert report.verify_report(FOLDER)["figures"][0]["name"] == "cost"
    assert report.verify_report(FOLDER, page=Path("count.html"))["figures"][0]["value"] == 3
    editions = map(report.verify_report, (FOLDER / "editions").iterdir())
    assert sorted(edition["figures"][0]["name"] for edition in editions) == ["cost", "count"]
    here.write("count.html", here.read("count.html").replace('"value">3<', '"value">4<'))
    assert (
        "RESULT_EDITED" in here.cli("verify-report", FOLDER, "--page", "count.html", code=1).stderr
    )


def test_a_report_waits_for_parity_on_each_projection(publish):
    snapshot = publish()
    with pytest.raises(fc.Refusal, match="none for seo"):
        report.make_report(
            snapshot.path, snapshot.digest, ReportOptions.parse({}, FIGURES), [], FOLDER
        )


@pytest.mark.parametrize(
    ("name", "old", "new", "codes"),
    [
        ("report.html", '"value">3<', '"value">4<', ["RESULT_EDITED"]),
        ("report.html", "</html>\n", "</html>\n ", ["RESULT_EDITED"]),
        ("figures.json", '"title": "cost"', '"title": "gain"', ["RESULT_EDITED"]),
        ("figures.json", '"value": 3', '"value": 4', ["FIGURE_MISMATCH", "RESULT_EDITED"]),
        ("figures.json", '"figures"', '"figurez"', ["MALFORMED"]),
        ("figures.json", '"format_version": 3', '"format_version": 4', ["FORMAT_TOO_NEW"]),
    ],
)
def test_an_edit_to_either_file_is_noticed(make, name, old, new, codes):
    make()
    report.verify_report(FOLDER)
    (FOLDER / name).write_text((FOLDER / name).read_text().replace(old, new))
    with pytest.raises(fc.Refusal) as refusal:
        report.verify_report(FOLDER)
    assert [finding.code for finding in refusal.value.findings] == codes


def test_a_false_value_in_both_files_is_noticed(make):
    data = make()
    data["figures"][0]["value"] = 4
    (FOLDER / "figures.json").write_bytes(stored.to_bytes(data))
    (FOLDER / "report.html").write_bytes(report._page(stored.to_bytes(data)))
    with pytest.raises(fc.Refusal, match="FIGURE_MISMATCH"):
        report.verify_report(FOLDER)


def test_a_report_moves_with_its_snapshot_and_refuses_another_of_that_name(make, publish, here):
    make()
    for name in ("publish", "reports"):
        shutil.copytree(name, f"archive/{name}")
    Path("publish").rename("gone")
    publish(EXPORT.replace("tent", "stove"))
    assert report.verify_report(Path("archive/reports/r1"))["run_id"] == "r1"
    assert "DIGEST_MISMATCH" in here.cli("verify-report", FOLDER, code=1).stderr
