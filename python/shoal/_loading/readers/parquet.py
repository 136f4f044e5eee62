"""Parquet, through pyarrow, a batch of rows at a time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from shoal._errors import BadRequest
from shoal._kernels.convert import converted
from shoal._loading.readers.arrow_types import FieldTypes, depends_on_values
from shoal._loading.readers.arrow_values import rows
from shoal._loading.readers.chunks import CHUNK_BYTES, Chunk, Chunks, as_refusals
from shoal._loading.readers.columns import METADATA, Fields, kind_of
from shoal._loading.readers.source import Source
from shoal._records.readers import Refused
from shoal._values.converters import finite
from shoal._values.encoding import CONVERTERS, ENCODER, ENCODING_ERRORS

_MOST_ROWS = 20_000
_OPTIONS = {
    # Read ahead, a row group would be in memory whole.
    "pre_buffer": False,
    "buffer_size": 1 << 20,
    # In nanoseconds, a year outside 1678 to 2261 would wrap around.
    "coerce_int96_timestamp_unit": "us",
}


class Parquet:
    def __init__(self, source: Source, mapped: Fields) -> None:
        if not source.path:
            raise BadRequest(f"{source.name} is a stream, and Parquet can only be read from a file")
        self._source = source
        with self._opened() as file:
            for name, count in Counter(file.schema_arrow.names).items():
                if count > 1:
                    raise BadRequest(
                        f"{source.name}: {count} columns are called [{name}]; rename them"
                    )
            found = self._field_types(file)
        self.types = {name: None if name in mapped else kind for name, kind in found.items()}
        self._whole = {name for name, field in mapped.items() if kind_of(field) == "whole"}
        self._whole |= {name for name, kind in found.items() if kind != "double"}

    def field(self, name: str) -> str:
        return name

    def chunks(self, types: Mapping[str, str]) -> Chunks:
        """A document's line is its row, counted from 1."""
        with self._opened() as file:
            row, total = 1, file.metadata.num_rows
            for batch in _batches(file, None):
                documents = rows(batch.schema.names, batch.columns, "", self._whole)
                self._source.position = (self._source.size or 0) * (row + len(batch) - 1) // total
                yield _chunk(documents, row)
                row += len(batch)

    def _field_types(self, file: Any) -> dict[str, str | None]:
        found = FieldTypes()
        columns = [column for column in file.schema_arrow if column.name not in METADATA]
        for column in columns:
            found.add(pa.nulls(0, column.type), column.name)
        if surveyed := [column.name for column in columns if depends_on_values(column.type)]:
            for batch in _batches(file, surveyed):
                for name in surveyed:
                    found.add(batch.column(name), name)
        return found.types

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with pq.ParquetFile(self._source.path, **_OPTIONS) as file:
                yield file
        except (pa.ArrowException, OSError, ValueError, TypeError, KeyError) as error:
            raise BadRequest(f"cannot read {self._source.name}: {error}") from None


def _batches(file: Any, columns: list[str] | None) -> Iterator[Any]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    at_a_time = max(1, min(_MOST_ROWS, CHUNK_BYTES * file.metadata.num_rows // (size + 1)))
    yield from file.iter_batches(at_a_time, columns=columns, use_threads=False)


def _chunk(documents: list[Any], first: int) -> Chunk:
    try:
        return Chunk(ENCODER.encode_lines(converted(documents, CONVERTERS, finite)), first)
    except ENCODING_ERRORS:
        pass
    lines: list[bytes] = []
    refused: list[Refused] = []
    for row, document in enumerate(documents, first):
        try:
            lines.append(ENCODER.encode(converted(document, CONVERTERS, finite)))
        except ENCODING_ERRORS as error:
            lines.append(b"")
            refused.append(Refused(row, str(error), _shown(document)))
    return Chunk(b"\n".join(lines) if any(lines) else b"", first, as_refusals(refused))


def _shown(document: object) -> str:
    """A refused row, with text in the place of each value that JSON cannot hold."""
    spelled = converted(document, defaultdict(lambda: None), lambda key, number: str(number))
    try:
        return msgspec.json.encode(spelled, enc_hook=str).decode()
    except ENCODING_ERRORS:
        return str(document)
