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
    """A context holds on to segments, so their files take up room until it is freed."""

    uuids: frozenset[str]
    shard_count: int
    keep_alive: float


class Contexts:
    """A node's open contexts, safe across threads. Each is freed once unused for its
    `keep_alive`."""

    def __init__(self) -> None:
        self._open: dict[str, Context] = {}
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._next_expiry = 0.0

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
        """Frees the contexts that have no other index. The rest keep their snapshots of these too,
        so that a scroll over a pattern ends as it began."""

        def loses_last_index(_: str, context: Context) -> bool:
            if context.uuids.isdisjoint(uuids):
                return False
            context.uuids = context.uuids.difference(uuids)
            return not context.uuids

        self.free(loses_last_index)

    def close(self) -> None:
        with self._lock:
            self._open.clear()
            if self._timer:
                self._timer.cancel()

    def _renew(self, context: Context) -> None:
        context.expires = time.monotonic() + context.keep_alive
        if self._timer is None or context.expires < self._next_expiry:
            self._expire_at(context.expires)

    def _expire_at(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._next_expiry = when
        self._timer = threading.Timer(when - time.monotonic(), self._expire)
        self._timer.daemon = True
        self._timer.start()

    def _expire(self) -> None:
        now = time.monotonic()
        self.free(lambda _, context: context.expires <= now)
        with self._lock:
            if self._open:
                self._expire_at(min(context.expires for context in self._open.values()))
            elif self._timer is threading.current_thread():
                self._timer = None


def context_missing(id: str) -> NotFound:
    return NotFound(
        f"no scroll or point in time has the id [{id[:64]}]: it has expired or been cleared, "
        "or its index was closed or deleted",
        type="search_context_missing_exception",
    )
