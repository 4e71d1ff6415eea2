"""Writing a Parquet file that names its run, and whose bytes follow from its batches."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_SAMPLE_ROWS = 4096


class ParquetFile:
    """It encodes on another core. The first batch sets the schema."""

    def __init__(self, path: Path, metadata: Mapping[str, str]) -> None:
        self.schema: pa.Schema | None = None
        self._path, self._metadata = path, metadata
        self._writer: pq.ParquetWriter | None = None
        self._pool = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def write(self, batch: pa.RecordBatch) -> None:
        if self._writer is None:
            self.schema = batch.schema
            self._writer = pq.ParquetWriter(
                pa.OSFile(str(self._path), "w"),
                batch.schema,
                use_dictionary=[n for n in batch.schema.names if _repeats(batch.column(n))],
                # Readers then see plain strings where we hand over a dictionary.
                store_schema=False,
            )
            self._writer.add_key_value_metadata(self._metadata)
        self._wait()
        self._writing = self._pool.submit(self._writer.write_batch, batch)

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def __exit__(self, *error: object) -> None:
        try:
            self._wait()
        finally:
            self._pool.shutdown()
            if self._writer:
                self._writer.close()
                self._writer.where.close()


def write_batches(
    path: Path, metadata: Mapping[str, str], schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> None:
    with ParquetFile(path, metadata) as file:
        for batch in batches:
            file.write(batch)
        if file.schema is None:
            file.write(pa.RecordBatch.from_pylist([], schema))


def _repeats(column: pa.Array) -> bool:
    if pa.types.is_dictionary(column.type):
        return True
    sample = column[:_SAMPLE_ROWS]
    return not pa.types.is_nested(column.type) and 2 * len(pc.unique(sample)) <= len(sample)
