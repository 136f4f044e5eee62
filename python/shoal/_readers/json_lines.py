"""JSON Lines: a file cut into chunks at line ends. The Rust core parses them."""

from __future__ import annotations

from codecs import BOM_UTF8
from pathlib import Path
from typing import BinaryIO

from shoal._errors import BadRequest, Refusal
from shoal._readers.chunks import CHUNK_BYTES, MAX_DOCUMENT_BYTES, Chunk, Chunks


def read_json_lines(path: Path) -> Chunks:
    try:
        with path.open("rb") as file:
            yield from _cut(file, str(path))
    except OSError as error:
        raise BadRequest(f"cannot read {path}: {error.strerror}") from error


def _cut(file: BinaryIO, name: str) -> Chunks:
    line = 1
    while data := file.read(CHUNK_BYTES):
        refusals = []
        start_of_last = data.rfind(b"\n") + 1
        if start_of_last < len(data):
            data += file.readline(MAX_DOCUMENT_BYTES + 1 - (len(data) - start_of_last))
        consumed = len(data)
        lines = data.count(b"\n")
        if len(data) - start_of_last > MAX_DOCUMENT_BYTES and not data.endswith(b"\n"):
            too_long = BadRequest(f"the line is longer than {MAX_DOCUMENT_BYTES >> 20} MB")
            refusals.append(Refusal(too_long, line + lines, name))
            data = data[:start_of_last]
            consumed += _skip_line(file)
            lines += 1
        yield Chunk(data.removeprefix(BOM_UTF8) if line == 1 else data, line, consumed, refusals)
        line += lines


def _skip_line(file: BinaryIO) -> int:
    skipped = 0
    while piece := file.readline(CHUNK_BYTES):
        skipped += len(piece)
        if piece.endswith(b"\n"):
            break
    return skipped
