"""The `_cat` tables about indices, shards, segments, aliases and templates."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from shoal._actions.admin import nodes, stats
from shoal._actions.admin.health import index_health
from shoal._actions.resolve.expressions import resolve
from shoal._cluster.allocation import NODE_LEFT
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import TEXT, Request, Response
from shoal._rest.router import INDICES, route
from shoal._rest.table import TABLE_PARAMS, Column, Row, render
from shoal._state.cluster_state import IndexMetadata, Json
from shoal._state.patterns import matches_any, split_list

_TABLES = (
    "aliases",
    "count",
    "health",
    "indices",
    "master",
    "nodes",
    "segments",
    "shards",
    "templates",
)
_INDEX = Column("index", "i idx", "the index")
_SHARD = Column("shard", "s sh", "the shard's number")
_PRIREP = Column("prirep", "p pr primaryOrReplica", "p for a primary, r for a replica")
_IP = Column("ip", "", "the node's address")
_NODE_ID = Column("id", "", "the node's id", shown=False)
_DOCS = Column("docs.count", "dc docsCount", "live documents, nested ones included", "number")
_DELETED = Column("docs.deleted", "dd docsDeleted", "deleted but not yet merged away", "number")

# Each is named for its place in `_stats`.
_COUNTERS = tuple(
    Column(name, alias, description, "number", shown=False)
    for name, alias, description in (
        ("flush.total", "ft", "flushes"),
        ("get.total", "gto", "gets"),
        ("indexing.delete_total", "idto", "deletes"),
        ("indexing.index_total", "iito", "documents indexed"),
        ("merges.current", "mc", "merges going on"),
        ("merges.total", "mt", "merges done"),
        ("refresh.total", "rto", "refreshes"),
        ("segments.count", "sc", "segments"),
    )
)
_INDICES = (
    Column("health", "h", "green, yellow or red"),
    Column("status", "s", "open or close"),
    _INDEX,
    Column("uuid", "id", "the index's unique id"),
    Column("pri", "p shards.primary shardsPrimary", "primary shards", "number"),
    Column("rep", "r shards.replica shardsReplica", "replicas of each shard", "number"),
    _DOCS,
    _DELETED,
    Column("creation.date", "cd", "when it was made, in milliseconds", shown=False),
    Column("creation.date.string", "cds", "when it was made", shown=False),
    Column("store.size", "ss storeSize", "disk space of all copies", "bytes"),
    Column("pri.store.size", "", "disk space of the primaries", "bytes"),
    Column("dataset.size", "", "disk space of one copy of the data", "bytes", shown=False),
    *_COUNTERS,
)
_SHARDS = (
    _INDEX,
    _SHARD,
    _PRIREP,
    Column("state", "st", "STARTED, RELOCATING, INITIALIZING or UNASSIGNED"),
    Column("docs", "d dc", "live documents", "number"),
    Column("store", "sto", "disk space", "bytes"),
    _IP,
    _NODE_ID,
    Column("node", "n", "the node's name"),
    Column("unassigned.reason", "ur", "why the copy is not serving", shown=False),
    Column("unassigned.details", "ud", "the error behind that", shown=False),
)
_SEGMENTS = (
    _INDEX,
    _SHARD,
    _PRIREP,
    _IP,
    _NODE_ID,
    Column("segment", "seg", "the segment's name"),
    Column("generation", "g gen", "its number", "number"),
    _DOCS,
    _DELETED,
    Column("size", "si", "disk space", "bytes"),
    Column("committed", "ic isCommitted", "whether a flush has recorded it"),
    Column("searchable", "is isSearchable", "whether searches see it"),
)
_ALIASES = (
    Column("alias", "a", "the alias"),
    _INDEX,
    Column("filter", "f fi", "* if it has a filter"),
    Column("routing.index", "ri routingIndex", "its routing for writes"),
    Column("routing.search", "rs routingSearch", "its routing for searches"),
    Column("is_write_index", "w isWriteIndex", "whether writes go to this index"),
)
_TEMPLATES = (
    Column("name", "n", "the template"),
    Column("index_patterns", "t", "the names that it applies to"),
    Column("order", "o p", "its order or priority"),
    Column("version", "v", "its version"),
    Column("composed_of", "c", "its component templates"),
)


@route("GET", "/_cat", params="help")
def tables(c: Coordinator, r: Request) -> Response:
    return Response(200, "".join(f"/_cat/{name}\n" for name in _TABLES).encode(), TEXT)


@route("GET", "/_cat/indices[/{index}]", params=f"{TABLE_PARAMS} expand_wildcards health pri")
def indices(c: Coordinator, r: Request) -> Response:
    colour = r.text("health") and r.choice("health", ("green", "yellow", "red"))
    found = resolve(c.state, r.index, r.indices_options(), expand="open,closed", closed="allow")
    rows = [_index_row(c, *counted) for counted in zip(found, stats.sums(c, found), strict=True)]
    return render(r, _INDICES, [row for row in rows if not colour or row["health"] == colour])


@route("GET", "/_cat/shards[/{index}]", params=TABLE_PARAMS)
def shards(c: Coordinator, r: Request) -> Response:
    rows = [
        {
            "index": copy.index,
            "shard": copy.shard,
            "prirep": "p" if copy.primary else "r",
            "state": copy.state,
            "docs": copy.docs,
            "store": copy.size,
            "ip": copy.node and nodes.ip(c, copy.node),
            "id": copy.node,
            "node": copy.node and c.nodes.get(copy.node),
            "unassigned.reason": _why_unassigned(copy),
            "unassigned.details": copy.failure,
        }
        for copy in stats.shards(c, r.index)
    ]
    return render(r, _SHARDS, rows)


@route("GET", "/_cat/segments[/{index}]", params=f"{TABLE_PARAMS} {INDICES}")
def segments(c: Coordinator, r: Request) -> Response:
    rows = [
        {
            "index": index,
            "shard": int(number),
            "prirep": "p" if copy["routing"]["primary"] else "r",
            "ip": nodes.ip(c, copy["routing"]["node"]),
            "id": copy["routing"]["node"],
            "segment": name,
            "generation": segment["generation"],
            "docs.count": segment["num_docs"],
            "docs.deleted": segment["deleted_docs"],
            "size": segment["size_in_bytes"],
            "committed": segment["committed"],
            "searchable": segment["search"],
        }
        for index, described in stats.segments(c, r.index, r.indices_options())["indices"].items()
        for number, copies in described["shards"].items()
        for copy in copies
        for name, segment in copy["segments"].items()
    ]
    return render(r, _SEGMENTS, rows)


@route("GET", "/_cat/aliases[/{name}]", params=f"{TABLE_PARAMS} expand_wildcards")
def aliases(c: Coordinator, r: Request) -> Response:
    patterns = split_list(r.parts.get("name", "*").replace("_all", "*"))
    options = r.indices_options()
    hidden_too = not {"all", "hidden"}.isdisjoint(r.names("expand_wildcards") or ["all"])
    rows = [
        {
            "alias": name,
            "index": index.name,
            "filter": "*" if alias.filter else "-",
            "routing.index": alias.index_routing or "-",
            "routing.search": alias.search_routing or "-",
            "is_write_index": "-"
            if alias.is_write_index is None
            else str(alias.is_write_index).lower(),
        }
        for index in resolve(c.state, "", options, expand="all", closed="allow")
        for name, alias in index.aliases.items()
        if matches_any(patterns, name) and (hidden_too or not alias.is_hidden or name in patterns)
    ]
    return render(r, _ALIASES, rows)


@route("GET", "/_cat/templates[/{name}]", params=TABLE_PARAMS)
def templates(c: Coordinator, r: Request) -> Response:
    patterns = split_list(r.parts.get("name", "*"))
    return render(r, _TEMPLATES, [t for t in _template_rows(c) if matches_any(patterns, t["name"])])


def _index_row(c: Coordinator, index: IndexMetadata, counted: Json) -> Row:
    created = int(str(index.settings["index.creation_date"]))
    made = datetime.fromtimestamp(min(created // 1000, 253402300799), UTC)
    row: Json = {
        "health": index_health(c, index)["status"],
        "status": "close" if index.closed else "open",
        "index": index.name,
        "uuid": index.uuid,
        "pri": len(index.shards),
        "rep": index.replicas,
        "creation.date": created,
        "creation.date.string": f"{made:%Y-%m-%dT%H:%M:%S}.{created % 1000:03}Z",
    }
    if total := counted["total"]:
        for column in _COUNTERS:
            section, key = column.name.split(".")
            row[column.name] = total[section][key]
        primaries = counted["primaries"]
        row["docs.count"] = primaries["docs"]["count"]
        row["docs.deleted"] = primaries["docs"]["deleted"]
        row["store.size"] = total["store"]["size_in_bytes"]
        row["pri.store.size"] = row["dataset.size"] = primaries["store"]["size_in_bytes"]
    return row


def _why_unassigned(copy: stats.ShardInfo) -> str | None:
    if copy.node:
        return None
    if copy.failure == NODE_LEFT:
        return "NODE_LEFT"
    return "ALLOCATION_FAILED" if copy.failure else "INDEX_CREATED"


def _template_rows(c: Coordinator) -> Iterator[Row]:
    state = c.state
    for name, template in [*state.legacy_templates.items(), *state.index_templates.items()]:
        parts = template.get("composed_of")
        yield {
            "name": name,
            "index_patterns": f"[{', '.join(template['index_patterns'])}]",
            "order": template.get("order", template.get("priority", 0)),
            "version": template.get("version"),
            "composed_of": "" if parts is None else f"[{', '.join(parts)}]",
        }
