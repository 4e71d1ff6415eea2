"""An export's hidden sheets, rows and columns are neither counted nor published unasked."""

from collections.abc import Iterator, Mapping

from snakemake_filecontract.findings import listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Table
from snakemake_filecontract.tables.options import ExportOptions

_SHOWN = 10
_WITHHOLD = "`publish_sources: false`"


def undecided(table: Table, options: ExportOptions, is_published: bool) -> Iterator[Fault]:
    """`is_published` tells whether the workbook itself goes into the snapshot."""
    hidden, choices = table.hidden, options.as_written
    if table.hidden_lines and "hidden_rows" not in choices:
        found = f"hidden or filtered rows: {listed(list(map(str, table.hidden_lines)), _SHOWN)}"
        remedy = (
            "Set `hidden_rows: keep` to count and publish them. To leave them out, delete them, "
            f"or set `hidden_rows: drop` and {_WITHHOLD}."
        )
        yield Fault("HIDDEN_CONTENT", "rows that are shown", found, remedy, table.hidden_lines[0])
    elif is_published and hidden.rows and choices.get("hidden_rows") != "keep":
        yield _disclosure("rows", _by_sheet({s: [*map(str, n)] for s, n in hidden.rows.items()}))
    if is_published and hidden.columns and "hidden_columns" not in choices:
        from openpyxl.utils import get_column_letter

        letters = {s: list(map(get_column_letter, n)) for s, n in hidden.columns.items()}
        yield _disclosure("columns", _by_sheet(letters))
    if is_published and hidden.sheets and "hidden_sheets" not in choices:
        yield _disclosure("sheets", listed(list(map(quote, hidden.sheets)), _SHOWN))


def _by_sheet(places: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{listed(names, _SHOWN)} of {quote(s)}" for s, names in places.items())


def _disclosure(parts: str, places: str) -> Fault:
    expected = "a workbook that shows all it holds, since it is published as it is"
    remedy = (
        f"Delete them, or set {_WITHHOLD} to publish the table without the workbook. "
        f"If anyone may read them, set `hidden_{parts}: keep`."
    )
    return Fault("HIDDEN_CONTENT", expected, f"hidden {parts}: {places}", remedy)
