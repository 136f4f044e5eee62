"""What the shards count: `_stats`, `_segments` and the list of copies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._actions.fan_out import on_primaries, shards_header
from shoal._actions.health import index_health
from shoal._cluster.patterns import split_list
from shoal._cluster.state import IndexMetadata, Json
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
    """Why a primary is not serving."""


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
    outcomes = [(i, on_primaries(c, i, _stats)) for i in resolve(c.state, expression, options)]
    described: Json = {}
    for index, shards in outcomes:
        counted = {n: shard for n, shard in enumerate(shards) if not isinstance(shard, Error)}
        total = _sum([{name: shard[name] for name in sections} for shard in counted.values()])
        health = index_health(c, index)["status"]
        entry = {"uuid": index.uuid, "health": health, "status": "open"}
        described[index.name] = entry | {"primaries": total, "total": total}
        if level == "shards":
            described[index.name]["shards"] = {
                str(n): [_routing(index, n) | {k: shard[k] for k in (*sections, *_OF_ONE_SHARD)}]
                for n, shard in counted.items()
            }
    total = _sum([index["total"] for index in described.values()])
    answer = {"_shards": shards_header(outcomes), "_all": {"primaries": total, "total": total}}
    return answer if level == "cluster" else answer | {"indices": described}


def segments(c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS) -> Json:
    outcomes = [(i, on_primaries(c, i, _segments)) for i in resolve(c.state, expression, options)]
    described = {
        index.name: {
            "shards": {
                str(number): [_routing(index, number) | _counted(listed)]
                for number, listed in enumerate(shards)
                if not isinstance(listed, Error)
            }
        }
        for index, shards in outcomes
    }
    return {"_shards": shards_header(outcomes), "indices": described}


def shards(
    c: Coordinator, expression: str = "", options: IndicesOptions = DEFAULTS
) -> list[ShardInfo]:
    indices = resolve(c.state, expression, options, expand="all", closed="allow")
    return [copy for index in indices for copy in copies(c, index)]


def copies(c: Coordinator, index: IndexMetadata) -> Iterator[ShardInfo]:
    """A closed index counts as started, as in Elasticsearch, but has no numbers."""
    unknown = [(None, None)] * len(index.shards)
    for number, outcome in enumerate(unknown if index.closed else on_primaries(c, index, _size)):
        if isinstance(outcome, Error):
            yield ShardInfo(index.name, number, True, "UNASSIGNED", failure=outcome.reason)
        else:
            node = index.shards[number].primary
            yield ShardInfo(index.name, number, True, "STARTED", node, *outcome)
        for _ in range(index.replicas):
            yield ShardInfo(index.name, number, False, "UNASSIGNED")


def _stats(node: Node, uuid: str, number: int) -> Json:
    counts = msgspec.json.decode(node.shard(uuid, number).stats(), type=Json)
    return counts | {"search": {"open_contexts": node.contexts.holding(uuid)}}


def _size(node: Node, uuid: str, number: int) -> tuple[int | None, int | None]:
    node.index(uuid).check_serving(number)
    counts = _stats(node, uuid, number)
    return counts["docs"]["count"], counts["store"]["size_in_bytes"]


def _segments(node: Node, uuid: str, number: int) -> Json:
    return msgspec.json.decode(node.shard(uuid, number).segments(), type=Json)


def _sections(metrics: list[str]) -> list[str]:
    if unknown := set(metrics) - {"_all", *_SECTIONS}:
        raise BadRequest(f"there is no metric [{min(unknown)}]; there are {', '.join(_SECTIONS)}")
    return [section for name, section in _SECTIONS.items() if {name, "_all"} & set(metrics)]


def _routing(index: IndexMetadata, number: int) -> Json:
    return {"routing": {"state": "STARTED", "primary": True, "node": index.shards[number].primary}}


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
