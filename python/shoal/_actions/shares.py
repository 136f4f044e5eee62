"""What a node does for a search that another coordinates: the handlers for its own shards."""

from __future__ import annotations

from typing import Generic, TypeVar

from msgspec import Struct

from shoal._actions import keep_alive as life
from shoal._actions.coordinator import Coordinator
from shoal._cluster.wire import remote
from shoal._core.search import Searcher, Unfetched
from shoal._core.shard import Shard
from shoal._errors import Error
from shoal._node.contexts import Context, context_missing
from shoal._node.folder import random_id
from shoal._node.node import Node

Answer = TypeVar("Answer")

FETCH_WITHIN = 60.0
"""Seconds that ranked hits wait for a coordinator, which may have died."""
_MOST_UNFETCHED = 100_000


class Visited(Struct, array_like=True):
    """An index of a search."""

    uuid: str
    name: str
    aliases: list[str]
    filter: bytes | None
    shards: tuple[int, ...]


class Share(Struct, array_like=True):
    """A shard's place is its position among those of all the indices."""

    indices: list[Visited]
    places: list[int]
    """Of the shards that this node is asked for."""
    pinned: str | None = None
    """The context that has those shards as they once were."""
    keep_alive: float | None = None


class Reply(Struct, Generic[Answer], array_like=True):
    answer: Answer
    lacking: dict[int, tuple[str, int, str]]
    """By place, the type, status and reason of the error of each shard that is not here."""


class Pinned(Context):
    searcher: Searcher


class _Waiting(Context):
    hits: Unfetched


def searcher_of(node: Node, share: Share, *, only_own: bool = False) -> Reply[Searcher]:
    """The other shards keep their places but have no copy, unless they are left out."""
    if share.pinned is not None:
        pinned = node.contexts.use(share.pinned, share.keep_alive)
        if not isinstance(pinned, Pinned):
            raise context_missing(share.pinned)
        return Reply(pinned.searcher, {})
    asked, place, indices, lacking = set(share.places), 0, [], {}
    for index in share.indices:
        held = node.index(index.uuid)
        shards: list[tuple[int, Shard | str]] = []
        for number in index.shards:
            copy = None
            try:
                copy = held.shard(number) if place in asked else None
            except Error as error:
                lacking[place] = (error.type, error.status, error.reason)
            if copy is not None or not only_own:
                shards.append((number, "the shard is on another node" if copy is None else copy))
            place += 1
        settings = held.spec.settings
        indices.append((index.name, index.aliases, held.mapping, settings, index.filter, shards))
    return Reply(Searcher(node.runtime, node.id, indices), lacking)


@remote
def statistics(node: Node, share: Share, tasks: list[bytes]) -> Reply[list[bytes]]:
    own = searcher_of(node, share)
    return Reply(own.answer.statistics(tasks), own.lacking)


@remote
def rank(node: Node, share: Share, tasks: list[bytes]) -> Reply[tuple[list[bytes], str | None]]:
    """The results, and the id to `fetch` by if some of their hits did not come with them."""
    own = searcher_of(node, share)
    results, unfetched = own.answer.rank(tasks)
    if unfetched is None:
        return Reply((results, None), own.lacking)
    id = random_id()
    node.contexts.add(id, _Waiting(frozenset(), 0, FETCH_WITHIN, unfetched), _MOST_UNFETCHED)
    return Reply((results, id), own.lacking)


@remote
def fetch(node: Node, id: str, wanted: list[bytes]) -> list[bytes | None]:
    """Can be called once. With nothing wanted it only lets go of the hits."""
    for waiting in node.contexts.free(lambda key, _: key == id):
        if isinstance(waiting, _Waiting):
            return waiting.hits.fetch(wanted)
    raise context_missing(id)


@remote
def pin(node: Node, share: Share, keep_alive: float) -> Reply[str]:
    own, id = searcher_of(node, share), random_id()
    uuids = frozenset(index.uuid for index in share.indices)
    life.keep(Coordinator.of(node), id, Pinned(uuids, 0, keep_alive, own.answer.frozen()))
    return Reply(id, own.lacking)


@remote
def unpin(node: Node, id: str) -> None:
    node.contexts.free(lambda key, held: key == id and isinstance(held, Pinned))


@remote
def values(node: Node, share: Share, field: str, body: bytes) -> Reply[bytes]:
    own = searcher_of(node, share, only_own=True)
    return Reply(own.answer.values(field, body), own.lacking)


@remote
def can_match(node: Node, share: Share, body: bytes) -> Reply[list[bool]]:
    own = searcher_of(node, share, only_own=True)
    return Reply(own.answer.can_match(body), own.lacking)


@remote
def explain(node: Node, share: Share, id: str, body: bytes) -> Reply[tuple[bool, bytes] | None]:
    own = searcher_of(node, share, only_own=True)
    return Reply(own.answer.explain(id, body), own.lacking)
