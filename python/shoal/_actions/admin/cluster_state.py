"""The cluster state in the shape of `GET /_cluster/state`."""

from __future__ import annotations

from collections.abc import Iterable

from shoal._actions.admin.placement import Placed, placements
from shoal._actions.indices import templates
from shoal._actions.indices.schema import shown
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json
from shoal._state.patterns import split_list
from shoal._state.settings import render

_METRICS = (
    "version",
    "master_node",
    "blocks",
    "nodes",
    "metadata",
    "routing_table",
    "routing_nodes",
)


def describe(
    c: Coordinator,
    metrics: str | Iterable[str] | None = None,
    expression: str = "",
    options: IndicesOptions = DEFAULTS,
    *,
    flat: bool = False,
) -> Json:
    wanted = set(split_list(metrics or "_all"))
    if unknown := wanted - {"_all", *_METRICS}:
        raise BadRequest(f"the cluster state has no [{min(unknown)}]; it has {', '.join(_METRICS)}")
    if "_all" in wanted:
        wanted = set(_METRICS)
    state = c.state
    indices = resolve(state, expression, options, expand="all", closed="allow")
    answer: Json = {"cluster_name": c.cluster_name, "cluster_uuid": state.uuid}
    if "version" in wanted:
        answer |= {"version": state.version, "state_uuid": f"{state.uuid}-{state.version}"}
    if "master_node" in wanted:
        answer["master_node"] = c.master or None
    if "blocks" in wanted:
        blocked = {index.name: blocks for index in indices if (blocks := _blocks(index))}
        answer["blocks"] = {"indices": blocked} if blocked else {}
    if "nodes" in wanted:
        answer["nodes"] = {id: {"name": name, "attributes": {}} for id, name in c.nodes.items()}
    if "metadata" in wanted:
        answer["metadata"] = _metadata(c, state, indices, flat=flat)
    if wanted & {"routing_table", "routing_nodes"}:
        routing = _routing(c, indices)
        answer |= {name: routing[name] for name in routing if name in wanted}
    return answer


def _blocks(index: IndexMetadata) -> Json:
    names = [name for name, value in index.settings.items() if value == "true"]
    blocks = [
        name.removeprefix("index.blocks.") for name in names if name.startswith("index.blocks.")
    ]
    return {name: {"description": name} for name in blocks + ["closed"] * index.closed}


def _metadata(
    c: Coordinator, state: ClusterState, indices: list[IndexMetadata], *, flat: bool
) -> Json:
    def by_name(kind: templates.Kind) -> Json:
        listed = templates.get(c, kind, flat=flat)[f"{kind}_templates"]
        return {f"{kind}_template": {t["name"]: t[f"{kind}_template"] for t in listed}}

    return {
        "cluster_uuid": state.uuid,
        "templates": templates.get(c, "legacy", flat=flat),
        "index_template": by_name("index"),
        "component_template": by_name("component"),
        "ingest": {"pipeline": [{"id": k, "config": v} for k, v in state.pipelines.items()]},
        "stored_scripts": state.scripts,
        "indices": {
            index.name: {
                "state": "close" if index.closed else "open",
                "mapping_version": index.mapping_version,
                "settings_version": index.settings_version,
                "routing_num_shards": index.routing_shards,
                "settings": render(index.settings, flat=flat),
                "mappings": {"_doc": mappings} if (mappings := shown(index.mappings)) else {},
                "aliases": sorted(index.aliases),
                "primary_terms": {str(n): shard.term for n, shard in enumerate(index.shards)},
                "in_sync_allocations": {
                    str(n): list(s.in_sync) for n, s in enumerate(index.shards)
                },
            }
            for index in indices
        },
        "index-graveyard": {
            "tombstones": [
                {"index": {"index_name": name, "index_uuid": uuid}}
                for uuid, name in state.tombstones.items()
            ]
        },
    }


def _routing(c: Coordinator, indices: list[IndexMetadata]) -> Json:
    table: Json = {}
    by_node: dict[str | None, list[Json]] = {None: [], **{id: [] for id in c.nodes}}
    for index in indices:
        shards = table.setdefault(index.name, {"shards": {}})["shards"]
        for copy in placements(c, index):
            shards.setdefault(str(copy.number), []).append(_copy(index, copy))
            by_node.setdefault(copy.node, []).append(_copy(index, copy))
    return {
        "routing_table": {"indices": table},
        "routing_nodes": {"unassigned": by_node.pop(None), "nodes": by_node},
    }


def _copy(index: IndexMetadata, copy: Placed) -> Json:
    return {
        "state": copy.state,
        "primary": copy.primary,
        "node": copy.node,
        "relocating_node": None,
        "shard": copy.number,
        "index": index.name,
    }
