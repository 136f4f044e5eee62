"""Python objects as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from shoal._errors import BadRequest, Refusal
from shoal._readers.chunks import CHUNK_BYTES, Chunk, Chunks


def simplified(value: Any) -> Any:
    """msgspec knows the built-in types, but not their subclasses nor NumPy's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"the type {type(value).__name__} has no JSON form")


_encode = msgspec.json.Encoder(enc_hook=simplified).encode


def to_json(value: object, encode: Callable[[object], bytes] = _encode) -> bytes:
    try:
        return encode(value)
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError) as error:
        raise BadRequest(
            f"cannot write this as JSON: {error}", type="x_content_parse_exception"
        ) from None


def read_objects(documents: Iterable[object]) -> Chunks:
    """Encodes each document as it comes, since a generator may go on to change what it yielded.
    If the iterable raises, what it gave until then is still passed on."""
    lines: list[bytes] = []
    refusals: list[Refusal] = []
    first, size = 1, 0
    try:
        for document in documents:
            try:
                line = to_json(document)
            except BadRequest as error:
                refusals.append(Refusal(error, first + len(lines)))
                line = b""
            lines.append(line)
            size += len(line) + 1
            if size >= CHUNK_BYTES:
                yield Chunk(b"\n".join(lines), first, refusals)
                first, size, lines, refusals = first + len(lines), 0, [], []
    except Exception:
        if lines:
            yield Chunk(b"\n".join(lines), first, refusals)
        raise
    if lines:
        yield Chunk(b"\n".join(lines), first, refusals)
