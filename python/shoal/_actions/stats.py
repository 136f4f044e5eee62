"""What the shards count: `_stats`, `_segments` and the list of copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._actions.fan_out import Reply, on_copies, shards_header
from shoal._actions.health import index_health
from shoal._actions.placement import placements
from shoal._cluster.patterns import split_list
from shoal._cluster.state import IndexMetadata, Json
from shoal._cluster.wire import remote
from shoal._errors import BadRequest, Error
from shoal._node.node import Node

_SECTIONS = {
    **{name: name for name in ("docs", "store", "indexing", "get", "search", "refresh", "flush")},
    "merge": "merges",
    "segments": "segments",
    "translog": "translog",
}
_OF_ONE_SHARD = ("commit", "seq_no")


class ShardInfo(msgspec.Struct, frozen=True):
    """One copy of a shard. One that is `UNASSIGNED` has no node, documents or size."""

    index: str
    shard: int
    primary: bool
    state: str
    node: str | None = None
    docs: int | None = None
    size: int | None = None
    """In bytes."""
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
    outcomes = [(i, on_copies(c, i, _stats)) for i in resolve(c.state, expression, options)]
    described: Json = {}
    for index, replies in outcomes:
        counted = [(it, it.outcome) for it in replies if not isinstance(it.outcome, Error)]
        picked = [(it.primary, {name: counts[name] for name in sections}) for it, counts in counted]
        described[index.name] = {
            "uuid": index.uuid,
            "health": index_health(c, index)["status"],
            "status": "open",
            "primaries": _sum([counts for primary, counts in picked if primary]),
            "total": _sum([counts for _, counts in picked]),
        }
        if level == "shards":
            described[index.name]["shards"] = _by_shard(
                replies, lambda it: {name: it[name] for name in (*sections, *_OF_ONE_SHARD)}
            )
    totals = {key: _sum([it[key] for it in described.values()]) for key in ("primaries", "total")}
    answer = {"_shards": shards_header(outcomes), "_all": totals}
    return answer if level == "cluster" else answer | {"indices": described}


def segments(c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS) -> Json:
    outcomes = [(i, on_copies(c, i, _segments)) for i in resolve(c.state, expression, options)]
    described = {i.name: {"shards": _by_shard(replies, _counted)} for i, replies in outcomes}
    return {"_shards": shards_header(outcomes), "indices": described}


def shards(
    c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS
) -> list[ShardInfo]:
    indices = resolve(c.state, expression, options, expand="all", closed="allow")
    return [copy for index in indices for copy in copies(c, index)]


def copies(c: Coordinator, index: IndexMetadata) -> Iterator[ShardInfo]:
    """A closed index counts as started, as in Elasticsearch, but has no numbers."""
    replies = [] if index.closed else on_copies(c, index, _size)
    sizes = {(it.number, it.node): it.outcome for it in replies}
    for it in placements(c, index):
        size = sizes.get((it.number, it.node or ""))
        docs, bytes = size if isinstance(size, tuple) else (None, None)
        failure = it.absence.reason if it.absence else None
        yield ShardInfo(index.name, it.number, it.primary, it.state, it.node, docs, bytes, failure)


@remote
def _stats(node: Node, uuid: str, number: int) -> Json:
    counts = msgspec.json.decode(node.shard(uuid, number).stats(), type=Json)
    return counts | {"search": {"open_contexts": node.contexts.holding(uuid)}}


@remote
def _size(node: Node, uuid: str, number: int) -> tuple[int, int]:
    counts = _stats(node, uuid, number)
    return counts["docs"]["count"], counts["store"]["size_in_bytes"]


@remote
def _segments(node: Node, uuid: str, number: int) -> Json:
    return msgspec.json.decode(node.shard(uuid, number).segments(), type=Json)


def own(c: Coordinator, metrics: str | None) -> Json:
    """The sum over the copies on this node."""
    sections, parts = _sections(split_list(metrics or "_all")), []
    for index in c.state.indices.values():
        for it in () if index.closed else placements(c, index):
            if it.node == c.node.id:
                with suppress(Error):
                    counts = _stats(c.node, index.uuid, it.number)
                    parts.append({name: counts[name] for name in sections})
    return _sum(parts)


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


def _sum(parts: list[Json]) -> Json:
    total: Json = {}
    for key, first in next(filter(None, parts), {}).items():
        values = [part[key] for part in parts if key in part]
        if isinstance(first, dict):
            total[key] = _sum(values)
        else:
            total[key] = any(values) if isinstance(first, bool) else sum(values)
    return total
