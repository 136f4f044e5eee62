"""What every reader yields, whatever the format of its input."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from shoal._errors import Refusal

CHUNK_BYTES = 4 << 20
"""Large enough that Python and the fsync cost nothing a document, small enough that Ctrl-C is
answered at once."""

MAX_DOCUMENT_BYTES = 100 << 20


class Chunk(NamedTuple):
    data: bytes
    """JSON Lines. Blank lines count but hold no document."""
    first_line: int
    """The number, in the input, of the first line of `data`."""
    consumed: int
    """How many bytes of the input this chunk stands for."""
    refusals: Sequence[Refusal] = ()
    """What the reader itself could not pass on."""


Chunks = Generator[Chunk, None, None]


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
