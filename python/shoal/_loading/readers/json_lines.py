"""JSON: a document on each line, arrays of them, or bulk actions. The Rust core parses them."""

from __future__ import annotations

from shoal._core.readers import ArraySplitter, nan_as_null, whole_items
from shoal._errors import BadRequest, Refusal
from shoal._loading.readers.chunks import MAX_DOCUMENT_BYTES, Chunk, Chunks, unreadable
from shoal._loading.readers.source import Source


def read_json_lines(source: Source) -> Chunks:
    line, begun, too_long = 1, b"", False
    for block in source.blocks():
        if too_long:
            _, ended, block = block.partition(b"\n")
            too_long = not ended
            line += len(ended)
        end = block.rfind(b"\n") + 1
        if end or not block:
            data, begun = b"".join([begun, memoryview(block)[:end]]), b""
            if data:
                yield Chunk(nan_as_null(data), line)
                line += data.count(b"\n")
        begun += block[end:]
        if len(begun) > MAX_DOCUMENT_BYTES:
            error = BadRequest(f"the line is longer than {MAX_DOCUMENT_BYTES >> 20} MB")
            yield Chunk(b"", line, [Refusal(error, line)])
            begun, too_long = b"", True


def read_json(source: Source, records: str | None = None) -> Chunks:
    splitter = ArraySplitter(records)
    for block in source.blocks():
        documents = splitter.feed(block)
        yield Chunk(nan_as_null(documents.data), documents.lines)
        if fault := documents.fault:
            raise unreadable(source.name, fault.line, fault.reason)


def read_bulk(source: Source) -> Chunks:
    """An action that cannot be read ends it, since what follows may or may not be its document."""
    line, data = 1, b""
    for chunk in read_json_lines(source):
        for refusal in chunk.refusals:
            raise unreadable(source.name, refusal.line, refusal.error.reason)
        data += chunk.data if chunk.data.endswith(b"\n") else chunk.data + b"\n"
        whole = whole_items(data)
        if whole.indices:
            yield Chunk(data[: whole.length], line, bulk_indices=whole.indices)
        if whole.fault:
            raise unreadable(source.name, line + whole.fault.line - 1, whole.fault.reason)
        line, data = line + data.count(b"\n", 0, whole.length), data[whole.length :]
    if data:
        raise unreadable(source.name, line, "the action has no document after it")
