"""What every reader yields, whatever the format of its input."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from shoal._errors import BadRequest, Refusal
from shoal._records.readers import Refused

CHUNK_BYTES = 4 << 20
"""A chunk is large enough that Python and the fsync cost nothing for each document, and small
enough that Ctrl-C is answered at once."""

MAX_DOCUMENT_BYTES = 100 << 20


class Chunk(NamedTuple):
    data: bytes
    """JSON Lines. Blank lines count but hold no document."""
    lines: int | bytes
    """Where in the input the first line of `data` is, or, as 64-bit integers, where each is."""
    refusals: Sequence[Refusal] = ()
    """What the reader itself could not pass on."""
    dated_index: str | None = None
    """Where it goes, if its documents' dates say."""
    bulk_indices: Sequence[str] | None = None
    """If `data` is bulk actions, the indices that they name, with `""` for none."""

    def input_line(self, line: int) -> int:
        """The line of the input that a line of `data` came from. Both count from 1."""
        if isinstance(self.lines, int):
            return self.lines + line - 1
        return memoryview(self.lines).cast("Q")[line - 1]


Chunks = Generator[Chunk, None, None]


def as_refusals(rows: Iterable[Refused]) -> list[Refusal]:
    return [
        Refusal(
            BadRequest(row.reason, type="document_parsing_exception"), row.line, document=row.text
        )
        for row in rows
    ]


def unreadable(name: str, line: int, reason: str) -> BadRequest:
    return BadRequest(f"{name}:{line}: {reason}")


def read_ahead(chunks: Chunks) -> Chunks:
    """Runs a reader on a thread of its own, so that reading overlaps indexing."""
    ready: queue.Queue[Chunk | Exception | None] = queue.Queue(maxsize=1)
    abandoned = threading.Event()

    def read() -> None:
        ending = None
        try:
            with closing(chunks):
                for chunk in chunks:
                    ready.put(chunk)
                    if abandoned.is_set():
                        return
        except Exception as error:
            ending = error
        ready.put(ending)

    # A daemon and never joined, for it may be waiting on a pipe that stays silent.
    threading.Thread(target=read, name="shoal-reader", daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
        if ready.full():
            ready.get()
