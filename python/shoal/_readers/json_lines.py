"""JSON: a document on each line, arrays of them, or bulk actions. The Rust core parses them."""

from __future__ import annotations

from shoal._core.readers import ArraySplitter, whole_items
from shoal._errors import BadRequest, Refusal
from shoal._readers.chunks import MAX_DOCUMENT_BYTES, Chunk, Chunks, unreadable
from shoal._readers.source import Source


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
                yield Chunk(data, line)
                line += data.count(b"\n")
        begun += block[end:]
        if len(begun) > MAX_DOCUMENT_BYTES:
            error = BadRequest(f"the line is longer than {MAX_DOCUMENT_BYTES >> 20} MB")
            yield Chunk(b"", line, [Refusal(error, line)])
            begun, too_long = b"", True


def read_json(source: Source) -> Chunks:
    splitter = ArraySplitter()
    for block in source.blocks():
        (data, lines, _), fault = splitter.feed(block)
        yield Chunk(data, lines)
        if fault:
            raise unreadable(source.name, fault)


def read_bulk(source: Source) -> Chunks:
    """An action that cannot be read ends it, since what follows may or may not be its document."""
    line, data = 1, b""
    for chunk in read_json_lines(source):
        for refusal in chunk.refusals:
            raise unreadable(source.name, (refusal.line, refusal.error.reason, ""))
        data += chunk.data if chunk.data.endswith(b"\n") else chunk.data + b"\n"
        end, indices, fault = whole_items(data)
        if indices:
            yield Chunk(data[:end], line, bulk_indices=indices)
        if fault:
            raise unreadable(source.name, (line + fault[0] - 1, *fault[1:]))
        line, data = line + data.count(b"\n", 0, end), data[end:]
    if data:
        raise unreadable(source.name, (line, "the action has no document after it", ""))
