"""A table as CSV in which a spreadsheet finds no formula."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

# Without it, Excel takes the text for the system's old encoding.
_BYTE_ORDER_MARK = "\ufeff".encode()
# A spreadsheet that expects semicolons or tabs starts a cell after each, quoted or not.
_FORMULA = '(^|[;\t\r\n])([\\s\\p{Z}"]*[=+@\\-\uff1d\uff0b\uff20\uff0d])'


def write_csv(parquet: Path, path: Path) -> None:
    with pq.ParquetFile(parquet) as table, path.open("wb") as file:
        file.write(_BYTE_ORDER_MARK)
        names = _as_text(pa.array(table.schema_arrow.names)).to_pylist()
        empty = pa.RecordBatch.from_pylist([], table.schema_arrow)
        with pyarrow.csv.CSVWriter(file, _harmless(empty, names).schema) as writer:
            for batch in table.iter_batches():
                writer.write_batch(_harmless(batch, names))


def _harmless(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    return pa.record_batch(list(map(_cells, batch.columns)), names)


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    if not pa.types.is_string(kind):
        # A query may give lists, structs or bytes.
        cells = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str)
            for cell in column.to_pylist()
        ]
        column = pa.array(cells, pa.string())
    return _as_text(column)


def _as_text(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, _FORMULA, r"\1'\2")
