"""What the shards count: `_stats`, `_segments` and the list of copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from shoal._actions.admin.health import index_health
from shoal._actions.admin.placement import placements
from shoal._actions.admin.shard_json import segments_json, stats_json
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.fan_out import Place, Reading, Reply, on_indices, read_each, shards_header
from shoal._coordinator.transport import remote
from shoal._errors import BadRequest, Error
from shoal._state.cluster_state import IndexMetadata, Json
from shoal._state.patterns import split_list

_SECTIONS = {
    **{name: name for name in ("docs", "store", "indexing", "get", "search", "refresh", "flush")},
    "merge": "merges",
    "segments": "segments",
    "translog": "translog",
}
_OF_ONE_SHARD = ("commit", "seq_no")

_Handler = Callable[[Coordinator, list[Place]], list[Reading]]


class ShardInfo(msgspec.Struct, frozen=True):
    """A copy of a shard. An `UNASSIGNED` copy has no node, documents or size."""

    index: str
    shard: int
    primary: bool
    state: str
    node: str | None = None
    docs: int | None = None
    size: int | None = None
    """The size in bytes."""
    failure: str | None = None
    """Why the copy that was in this place is gone."""


def stats(
    c: Coordinator,
    expression: str = "",
    options: IndicesOptions = DEFAULTS,
    *,
    metrics: str | Iterable[str] | None = None,
    level: str = "indices",
) -> Json:
    if level not in ("cluster", "indices", "shards"):
        raise BadRequest(f"level is cluster, indices or shards, not [{level}]")
    sections = _sections(split_list(metrics or "_all"))
    outcomes = _ask_indices(c, expression, options, _stats)
    described: Json = {}
    for index, replies in outcomes:
        described[index.name] = {
            "uuid": index.uuid,
            "health": index_health(c, index)["status"],
            "status": "open",
            **_sums(replies, sections),
        }
        if level == "shards":
            described[index.name]["shards"] = _by_shard(
                replies, lambda counts: {name: counts[name] for name in (*sections, *_OF_ONE_SHARD)}
            )
    totals = {
        key: _sum([sums[key] for sums in described.values()]) for key in ("primaries", "total")
    }
    answer = {"_shards": shards_header(outcomes), "_all": totals}
    return answer if level == "cluster" else answer | {"indices": described}


def sums(c: Coordinator, indices: Sequence[IndexMetadata]) -> list[Json]:
    """The `primaries` and `total` of each index, which are empty if it is closed or gone."""
    sections = _sections(["_all"])
    return [_sums(replies, sections) for replies in _ask_open(c, indices, _stats)]


def segments(c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS) -> Json:
    outcomes = _ask_indices(c, expression, options, _segments)
    described = {i.name: {"shards": _by_shard(replies, _counted)} for i, replies in outcomes}
    return {"_shards": shards_header(outcomes), "indices": described}


def shards(
    c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS
) -> list[ShardInfo]:
    indices = resolve(c.state, expression, options, expand="all", closed="allow")
    answered = zip(indices, _ask_open(c, indices, _size), strict=True)
    return [copy for index, replies in answered for copy in _copies(c, index, replies)]


def _copies(
    c: Coordinator, index: IndexMetadata, replies: list[Reply[Json]]
) -> Iterator[ShardInfo]:
    """A closed index counts as started, as in Elasticsearch, but has no numbers."""
    sizes = {(reply.number, reply.node): reply.outcome for reply in replies}
    for copy in placements(c, index):
        size = sizes.get((copy.number, copy.node or ""))
        docs, bytes = (size["docs"], size["bytes"]) if isinstance(size, dict) else (None, None)
        failure = copy.absence.reason if copy.absence else None
        yield ShardInfo(
            index.name, copy.number, copy.primary, copy.state, copy.node, docs, bytes, failure
        )


def _ask_indices(
    c: Coordinator, expression: str, options: IndicesOptions, handler: _Handler
) -> list[tuple[IndexMetadata, list[Reply[Json]]]]:
    """An index that is being created, deleted or closed has no replies, and is left out."""
    indices = resolve(c.state, expression, options)
    answered = zip(indices, on_indices(c, indices, handler), strict=True)
    return [(index, replies) for index, replies in answered if replies]


def _ask_open(
    c: Coordinator, indices: Sequence[IndexMetadata], handler: _Handler
) -> list[list[Reply[Json]]]:
    """The replies for each index, of which a closed one has none."""
    answers = iter(on_indices(c, [index for index in indices if not index.closed], handler))
    return [[] if index.closed else next(answers) for index in indices]


@remote
def _stats(c: Coordinator, places: list[Place]) -> list[Reading]:
    return read_each(places, partial(_counts, c))


@remote
def _size(c: Coordinator, places: list[Place]) -> list[Reading]:
    def size(uuid: str, number: int) -> Json:
        stats = c.node.shard(uuid, number).stats()
        return {"docs": stats.live_docs, "bytes": stats.size_in_bytes}

    return read_each(places, size)


@remote
def _segments(c: Coordinator, places: list[Place]) -> list[Reading]:
    return read_each(places, lambda *place: segments_json(c.node.shard(*place).segments()))


def _counts(c: Coordinator, uuid: str, number: int) -> Json:
    counts = stats_json(c.node.shard(uuid, number).stats())
    return counts | {"search": {"open_contexts": c.node.contexts.holding(uuid)}}


def own(c: Coordinator, metrics: str | None) -> Json:
    """The sum over the copies on this node."""
    sections = _sections(split_list(metrics or "_all"))
    copies = (copy for index in c.state.indices.values() for copy in own_copies(c, index))
    return _sum([{name: counts[name] for name in sections} for _, counts in copies])


def own_copies(c: Coordinator, index: IndexMetadata) -> list[tuple[bool, Json]]:
    """The counts of each copy that serves on this node, and whether it is a primary."""
    counted = []
    for copy in () if index.closed else placements(c, index):
        if copy.node == c.node.id:
            with suppress(Error):
                counted.append((copy.primary, _counts(c, index.uuid, copy.number)))
    return counted


def _sections(metrics: list[str]) -> list[str]:
    if unknown := set(metrics) - {"_all", *_SECTIONS}:
        raise BadRequest(f"there is no metric [{min(unknown)}]; there are {', '.join(_SECTIONS)}")
    return [section for name, section in _SECTIONS.items() if {name, "_all"} & set(metrics)]


def _by_shard(replies: list[Reply[Json]], shown: Callable[[Json], Json]) -> Json:
    shards: Json = {}
    for number, node, primary, outcome in replies:
        if not isinstance(outcome, Error):
            routing = {"routing": {"state": "STARTED", "primary": primary, "node": node}}
            shards.setdefault(str(number), []).append(routing | shown(outcome))
    return shards


def _counted(listed: Json) -> Json:
    return {
        "num_committed_segments": sum(segment["committed"] for segment in listed.values()),
        "num_search_segments": sum(segment["search"] for segment in listed.values()),
        "segments": listed,
    }


def _sums(replies: list[Reply[Json]], sections: list[str]) -> Json:
    picked = [
        (primary, {name: outcome[name] for name in sections})
        for _, _, primary, outcome in replies
        if not isinstance(outcome, Error)
    ]
    return {
        "primaries": _sum([counts for primary, counts in picked if primary]),
        "total": _sum([counts for _, counts in picked]),
    }


def _sum(parts: list[Json]) -> Json:
    total: Json = {}
    for key, first in next(filter(None, parts), {}).items():
        values = [part[key] for part in parts if key in part]
        if isinstance(first, dict):
            total[key] = _sum(values)
        else:
            total[key] = any(values) if isinstance(first, bool) else sum(values)
    return total
