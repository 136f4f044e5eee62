"""What a node keeps between requests for scrolls and points in time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection

from msgspec import Struct

from shoal._errors import NotFound, Overloaded


class _Expiring(Struct, kw_only=True):
    expires: float = 0.0


class Context(_Expiring):
    """It holds on to segments, so their files take up room until it is freed."""

    uuids: frozenset[str]
    shard_count: int
    keep_alive: float


class Contexts:
    """Safe across threads. A context is freed once it has gone unused for its `keep_alive`."""

    def __init__(self) -> None:
        self._open: dict[str, Context] = {}
        self._lock = threading.Lock()
        self._sweeper: threading.Timer | None = None
        self._next_sweep = 0.0

    def __len__(self) -> int:
        return len(self._open)

    def holding(self, uuid: str) -> int:
        """How many are open on this index."""
        with self._lock:
            return sum(uuid in context.uuids for context in self._open.values())

    def add(self, id: str, context: Context, limit: int) -> None:
        with self._lock:
            if len(self._open) >= limit:
                raise Overloaded(
                    f"{limit} scrolls and points in time are open, which is all that "
                    "[search.max_open_scroll_context] allows: clear those that are done"
                )
            self._open[id] = context
            self._renew(context)

    def use(self, id: str, keep_alive: float | None) -> Context:
        with self._lock:
            context = self._open.get(id)
            if context is None or context.expires < time.monotonic():
                raise context_missing(id)
            context.keep_alive = context.keep_alive if keep_alive is None else keep_alive
            self._renew(context)
            return context

    def free(self, chosen: Callable[[str, Context], bool]) -> list[Context]:
        with self._lock:
            ids = [id for id, context in self._open.items() if chosen(id, context)]
            return [self._open.pop(id) for id in ids]

    def free_indices(self, uuids: Collection[str]) -> None:
        self.free(lambda _, context: not context.uuids.isdisjoint(uuids))

    def close(self) -> None:
        with self._lock:
            self._open.clear()
            if self._sweeper:
                self._sweeper.cancel()

    def _renew(self, context: Context) -> None:
        context.expires = time.monotonic() + context.keep_alive
        if self._sweeper is None or context.expires < self._next_sweep:
            self._sweep_at(context.expires)

    def _sweep_at(self, when: float) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        self._next_sweep = when
        self._sweeper = threading.Timer(when - time.monotonic(), self._sweep)
        self._sweeper.daemon = True
        self._sweeper.start()

    def _sweep(self) -> None:
        now = time.monotonic()
        self.free(lambda _, context: context.expires <= now)
        with self._lock:
            if self._open:
                self._sweep_at(min(context.expires for context in self._open.values()))
            elif self._sweeper is threading.current_thread():
                self._sweeper = None


def context_missing(id: str) -> NotFound:
    return NotFound(
        f"no scroll or point in time has the id [{id[:64]}]: it has expired or been cleared, "
        "or its index was closed or deleted",
        type="search_context_missing_exception",
    )
