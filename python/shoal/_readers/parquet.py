"""Parquet, through pyarrow, a batch of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from shoal._errors import BadRequest
from shoal._readers.chunks import CHUNK_BYTES, Chunk, Chunks
from shoal._readers.objects import simplified
from shoal._readers.source import Source

_MOST_ROWS = 20_000

_encode = msgspec.json.Encoder(enc_hook=simplified, decimal_format="number").encode_lines


class Parquet:
    def __init__(self, source: Source) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise BadRequest("reading Parquet needs: pip install 'shoal[parquet]'") from None
        if not source.path:
            raise BadRequest(f"{source.name} is a stream, and Parquet can only be read from a file")
        self._arrow, self._source = pyarrow, source
        with self._opened() as file:
            self._schema = pyarrow.schema(map(self._plain, file.schema_arrow))
        self.types = {field.name: self._mapping_type(field.type) for field in self._schema}

    def field(self, name: str) -> str:
        return name

    def chunks(self, types: Mapping[str, str]) -> Chunks:
        """A document's line is its row, counted from 1."""
        with self._opened() as file:
            row, rows = 1, file.metadata.num_rows
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            at_a_time = max(1, min(_MOST_ROWS, CHUNK_BYTES * rows // (size + 1)))
            for batch in file.iter_batches(at_a_time, use_threads=False):
                plain = batch.cast(self._schema, safe=False)
                documents = plain.to_pylist(maps_as_pydicts="strict")
                self._source.position = (self._source.size or 0) * (row + len(batch) - 1) // rows
                yield Chunk(_encode(documents), row)
                row += len(batch)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            # Read ahead, a row group would be in memory whole.
            options = {"pre_buffer": False, "buffer_size": 1 << 20}
            with self._arrow.parquet.ParquetFile(self._source.path, **options) as file:
                yield file
        except (self._arrow.ArrowException, OSError, ValueError, TypeError, KeyError) as error:
            raise BadRequest(f"cannot read {self._source.name}: {error}") from None

    def _plain(self, field: Any) -> Any:
        """Python's times end at microseconds."""
        arrow, kind = self._arrow, field.type
        if arrow.types.is_timestamp(kind):
            return field.with_type(arrow.timestamp("us", kind.tz))
        if arrow.types.is_struct(kind):
            return field.with_type(arrow.struct(map(self._plain, kind)))
        if arrow.types.is_list(kind):
            return field.with_type(arrow.list_(self._plain(kind.value_field)))
        return field

    def _mapping_type(self, kind: Any) -> str | None:
        """Where a first value would get a lesser one."""
        types = self._arrow.types
        if types.is_floating(kind) or types.is_decimal(kind):
            return "double"
        if types.is_timestamp(kind) or types.is_date(kind):
            return "date"
        if types.is_string(kind) or types.is_large_string(kind):
            return "text"
        return "binary" if types.is_binary(kind) or types.is_large_binary(kind) else None
