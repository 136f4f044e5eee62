"""Asking one copy of each shard, with one request to each node, and the next copy on failure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, TypeVar, TypeVarTuple

from shoal._actions.coordinator import Coordinator
from shoal._actions.shares import Reply, Share, Visited
from shoal._cluster.reading import is_worth_another_copy
from shoal._errors import Error, error_for
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


class Copy(NamedTuple):
    node: str
    pinned: str | None = None
    """The context on that node which holds the shard still."""


class Rounds:
    """The state of one request. A copy that has failed is not asked again."""

    def __init__(
        self,
        c: Coordinator,
        indices: list[Visited],
        copies: list[list[Copy]],
        keep_alive: float | None = None,
    ) -> None:
        self._c, self._indices, self._copies, self._keep_alive = c, indices, copies, keep_alive
        self.failures: dict[int, tuple[str, Error]] = {}
        """By place, the last node that failed, and how."""
        if not all(copies):
            shards = ((index.name, number) for index in indices for number in index.shards)
            for place, (name, number) in enumerate(shards):
                if not copies[place]:
                    reason = f"shard {number} of [{name}] has no started copy to search"
                    error = error_for("no_shard_available_action_exception", 503, reason)
                    self.failures[place] = ("", error)

    def ask(
        self,
        accept: Callable[[Copy, list[int], Answer], Iterable[int] | None],
        handler: Callable[[Node, Share, *Arguments], Reply[Answer]],
        *arguments: *Arguments,
    ) -> None:
        """Hands each answer to `accept` with the places that it covers. That may return those of
        them for which another copy should be asked."""
        pending: Iterable[int] = range(len(self._copies))
        while by_copy := self._group(pending):
            shares = (
                (copy.node, Share(self._indices, places, copy.pinned, self._keep_alive))
                for copy, places in by_copy.items()
            )
            call = self._c.transport.call
            replies = self._c.gather([partial(call, n, handler, s, *arguments) for n, s in shares])
            pending = []
            for (copy, places), reply in zip(by_copy.items(), replies, strict=True):
                if isinstance(reply, Error):
                    self.fail(places, reply)
                    pending += places
                    continue
                for place, (type, status, reason) in reply.lacking.items():
                    self.fail([place], error_for(type, status, reason))
                covered = [place for place in places if place not in reply.lacking]
                broken = list(accept(copy, covered, reply.answer) or ())
                for place in covered:
                    self.failures.pop(place, None)
                for place in broken:
                    self._copies[place].pop(0)
                pending += [*reply.lacking, *broken]

    def fail(self, places: Iterable[int], error: Error) -> None:
        """Passes over the copies that were last asked, unless the request itself is at fault."""
        if not is_worth_another_copy(error) and error.type != "search_context_missing_exception":
            raise error
        for place in places:
            self.failures[place] = (self._copies[place].pop(0).node, error)

    def check(self, *, allow_partial: bool = False) -> None:
        if self.failures and not (allow_partial and len(self.failures) < len(self._copies)):
            raise self.failures[min(self.failures)][1]

    def _group(self, places: Iterable[int]) -> dict[Copy, list[int]]:
        by_copy: dict[Copy, list[int]] = {}
        for place in places:
            if self._copies[place]:
                by_copy.setdefault(self._copies[place][0], []).append(place)
        # The last call runs on this thread, so that should be the one that needs no network.
        return dict(sorted(by_copy.items(), key=lambda it: it[0].node == self._c.node.id))
