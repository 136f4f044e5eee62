"""What a node does for a search that another coordinates: the handlers for its own shards."""

from __future__ import annotations

from typing import Generic, TypeVar

from msgspec import Struct

from shoal._actions.search.contexts import keep_alive as life
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._core.search import NodeSearches, Searcher
from shoal._core.shard import Shard
from shoal._errors import Error
from shoal._node.contexts import Context, context_missing
from shoal._node.folder import random_id
from shoal._node.node import Node
from shoal._records.search import Explanation, IndexShards

Answer = TypeVar("Answer")

FETCH_WITHIN = 60.0
"""Seconds that a node keeps snapshots for the fetch phase, in case the coordinator has died."""
_MOST_UNFETCHED = 100_000


class SearchedIndex(Struct, array_like=True):
    """An index of a search."""

    uuid: str
    name: str
    aliases: list[str]
    filter: bytes | None
    shards: tuple[int, ...]


class ShardRequest(Struct, array_like=True):
    """The shards that one node is asked to search.

    A shard's *place* is its position when the shards of all `indices` are listed in order.
    """

    indices: list[SearchedIndex]
    places: list[int]
    """The places of the shards that this node is asked for."""
    pinned: str | None = None
    """The id of the context with their snapshots, for a scroll or a point in time."""
    keep_alive: float | None = None


class ShardError(Struct, array_like=True):
    type: str
    status: int
    reason: str


class Reply(Struct, Generic[Answer], array_like=True):
    answer: Answer
    unavailable: dict[int, ShardError]
    """The error of each shard that is not here, by its place."""


class Pinned(Context):
    searcher: Searcher


class _FetchContext(Context):
    hits: NodeSearches


def searcher_of(node: Node, request: ShardRequest, *, only_own: bool = False) -> Reply[Searcher]:
    """A searcher over the requested shards on this node.

    The other shards are listed without a copy, so that places mean the same on every node.
    `only_own` leaves them out.
    """
    if request.pinned is not None:
        pinned = node.contexts.use(request.pinned, request.keep_alive)
        if not isinstance(pinned, Pinned):
            raise context_missing(request.pinned)
        return Reply(pinned.searcher, {})
    asked, place, indices, unavailable = set(request.places), 0, [], {}
    for index in request.indices:
        held = node.index(index.uuid)
        shards: list[tuple[int, Shard | str]] = []
        for number in index.shards:
            copy = None
            try:
                copy = held.shard(number) if place in asked else None
            except Error as error:
                unavailable[place] = ShardError(error.type, error.status, error.reason)
            if copy is not None or not only_own:
                shards.append((number, "the shard is on another node" if copy is None else copy))
            place += 1
        indices.append(
            IndexShards(
                name=index.name,
                aliases=index.aliases,
                mapping=held.mapping,
                settings=held.spec.settings,
                filter=index.filter,
                shards=shards,
            )
        )
    return Reply(Searcher(node.runtime, node.id, indices), unavailable)


@remote
def statistics(c: Coordinator, request: ShardRequest, tasks: list[bytes]) -> Reply[list[bytes]]:
    own = searcher_of(c.node, request)
    return Reply(own.answer.statistics(tasks), own.unavailable)


@remote
def rank(
    c: Coordinator, request: ShardRequest, tasks: list[bytes]
) -> Reply[tuple[list[bytes], str | None]]:
    """The query phase: each task's results, and a context id if `refine` or `fetch` may follow."""
    own = searcher_of(c.node, request)
    ranked = own.answer.rank(tasks)
    results, unfetched = ranked.results, ranked.unfetched
    if unfetched is None:
        return Reply((results, None), own.unavailable)
    id = random_id()
    c.node.contexts.add(id, _FetchContext(frozenset(), 0, FETCH_WITHIN, unfetched), _MOST_UNFETCHED)
    return Reply((results, id), own.unavailable)


@remote
def refine(c: Coordinator, id: str, questions: list[bytes | None]) -> list[bytes | None]:
    """A later round of aggregations, on the snapshots that `rank` saw."""
    waiting = c.node.contexts.use(id, None)
    if not isinstance(waiting, _FetchContext):
        raise context_missing(id)
    return waiting.hits.refine(questions)


@remote
def fetch(c: Coordinator, id: str, wanted: list[bytes]) -> list[bytes | None]:
    """The fetch phase, which releases the snapshots. With `wanted` empty it only releases them."""
    for waiting in c.node.contexts.free(lambda key, _: key == id):
        if isinstance(waiting, _FetchContext):
            return waiting.hits.fetch(wanted)
    raise context_missing(id)


@remote
def pin(c: Coordinator, request: ShardRequest, keep_alive: float) -> Reply[str]:
    own, id = searcher_of(c.node, request), random_id()
    uuids = frozenset(index.uuid for index in request.indices)
    life.keep(c, id, Pinned(uuids, 0, keep_alive, own.answer.frozen()))
    return Reply(id, own.unavailable)


@remote
def unpin(c: Coordinator, id: str) -> None:
    c.node.contexts.free(lambda key, held: key == id and isinstance(held, Pinned))


@remote
def values(c: Coordinator, request: ShardRequest, field: str, body: bytes) -> Reply[bytes]:
    own = searcher_of(c.node, request, only_own=True)
    return Reply(own.answer.values(field, body), own.unavailable)


@remote
def can_match(c: Coordinator, request: ShardRequest, body: bytes) -> Reply[list[bool]]:
    own = searcher_of(c.node, request, only_own=True)
    return Reply(own.answer.can_match(body), own.unavailable)


@remote
def explain(
    c: Coordinator, request: ShardRequest, id: str, body: bytes
) -> Reply[Explanation | None]:
    own = searcher_of(c.node, request, only_own=True)
    return Reply(own.answer.explain(id, body), own.unavailable)
