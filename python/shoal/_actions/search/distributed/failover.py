"""Asking one copy of each shard, with one request to each node, and the next copy on failure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, TypeVar, TypeVarTuple

from shoal._actions.search.distributed.handlers import Reply, SearchedIndex, ShardRequest
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.reading import is_worth_another_copy
from shoal._coordinator.removals import is_removal
from shoal._core import cancel
from shoal._errors import Error, error_for

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


class ReadTarget(NamedTuple):
    node: str
    pinned: str | None = None
    """The id of the search context on that node which keeps a snapshot of the shard."""


class Failover:
    """The copies that one search has left to try. A copy that has failed is not asked again.

    `copies` lists them for each shard, by its place (see `ShardRequest`), in the order to ask.
    """

    def __init__(
        self,
        c: Coordinator,
        indices: list[SearchedIndex],
        copies: list[list[ReadTarget]],
        keep_alive: float | None = None,
    ) -> None:
        self._c, self._indices, self._copies, self._keep_alive = c, indices, copies, keep_alive
        self.failures: dict[int, tuple[str, Error]] = {}
        """The last node that failed for each shard's place, and its error."""
        if not all(copies):
            shards = ((index.name, number) for index in indices for number in index.shards)
            for place, (name, number) in enumerate(shards):
                if not copies[place]:
                    reason = f"shard {number} of [{name}] has no started copy to search"
                    error = error_for("no_shard_available_action_exception", 503, reason)
                    self.failures[place] = ("", error)

    def ask(
        self,
        accept: Callable[[ReadTarget, list[int], Answer], Iterable[int] | None],
        handler: Callable[[Coordinator, ShardRequest, *Arguments], Reply[Answer]],
        *arguments: *Arguments,
    ) -> None:
        """Calls `handler` until each shard has answered or has no copy left.

        `accept` gets each node's answer and the places of the shards that it covers. It may return
        the places of shards that failed, whose next copies are then asked.
        """
        pending: Iterable[int] = range(len(self._copies))
        while by_copy := self._group(pending):
            requests = (
                (copy.node, ShardRequest(self._indices, places, copy.pinned, self._keep_alive))
                for copy, places in by_copy.items()
            )
            call = self._c.transport.call
            replies = self._c.gather(
                [partial(call, n, handler, s, *arguments) for n, s in requests]
            )
            pending = []
            for (copy, places), reply in zip(by_copy.items(), replies, strict=True):
                if isinstance(reply, Error):
                    self.fail(places, reply)
                    pending += places
                    continue
                for place, missing in reply.unavailable.items():
                    self.fail([place], error_for(missing.type, missing.status, missing.reason))
                covered = [place for place in places if place not in reply.unavailable]
                broken = list(accept(copy, covered, reply.answer) or ())
                for place in covered:
                    self.failures.pop(place, None)
                for place in broken:
                    self._copies[place].pop(0)
                pending += [*reply.unavailable, *broken]
        # One index that is gone fails a node's whole request, so the answer would lack others too.
        for _, error in self.failures.values():
            if is_removal(error):
                raise error

    def fail(self, places: Iterable[int], error: Error) -> None:
        """Drops the copy last asked for each shard. Raises `error` if the request is at fault."""
        cancel.check()
        if not is_worth_another_copy(error) and error.type != "search_context_missing_exception":
            raise error
        for place in places:
            self.failures[place] = (self._copies[place].pop(0).node, error)

    def check(self, *, allow_partial: bool = False) -> None:
        if self.failures and not (allow_partial and len(self.failures) < len(self._copies)):
            raise self.failures[min(self.failures)][1]

    def _group(self, places: Iterable[int]) -> dict[ReadTarget, list[int]]:
        by_copy: dict[ReadTarget, list[int]] = {}
        for place in places:
            if self._copies[place]:
                by_copy.setdefault(self._copies[place][0], []).append(place)
        # The last call runs on this thread, so that should be the one that needs no network.
        return dict(sorted(by_copy.items(), key=lambda entry: entry[0].node == self._c.node.id))
