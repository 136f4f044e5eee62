"""Choosing the reader for a file."""

from __future__ import annotations

from pathlib import Path

from shoal._errors import BadRequest
from shoal._readers.chunks import Chunks, read_ahead
from shoal._readers.json_lines import read_json_lines

_OTHER_FORMATS = (".csv", ".tsv", ".parquet", ".gz", ".zip", ".xlsx")


def read_file(path: Path) -> Chunks:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise BadRequest(
            f"cannot read {path}: {path.suffix} files are not supported; "
            "give JSON Lines, with one object on each line"
        )
    return read_ahead(read_json_lines(path))
