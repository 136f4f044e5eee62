"""The `_cat` tables about the cluster as a whole and its nodes."""

from __future__ import annotations

import time

from shoal._actions.admin import nodes
from shoal._actions.admin.health import health
from shoal._actions.search.search import search_brief
from shoal._actions.search.searchers import SearchOptions
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import Request, Response, encode
from shoal._rest.router import route
from shoal._rest.table import TABLE_PARAMS, Column, render
from shoal._state.cluster_state import Json

_CLOCK = (
    Column("epoch", "t time", "seconds since 1970"),
    Column("timestamp", "ts hms hhmmss", "the time of day in UTC"),
)
_HEALTH = {
    "cluster_name": Column("cluster", "cl", "the cluster's name"),
    "status": Column("status", "st", "green, yellow or red"),
    "number_of_nodes": Column("node.total", "nt nodeTotal", "nodes", "number"),
    "number_of_data_nodes": Column("node.data", "nd nodeData", "nodes with data", "number"),
    "active_shards": Column("shards", "sh shards.total", "copies that serve", "number"),
    "active_primary_shards": Column("pri", "p shards.primary", "primaries that serve", "number"),
    "relocating_shards": Column("relo", "r shards.relocating", "copies on the move", "number"),
    "initializing_shards": Column("init", "i shards.initializing", "copies starting", "number"),
    "unassigned_shards": Column("unassign", "u shards.unassigned", "missing copies", "number"),
    "unassigned_primary_shards": Column("unassign.pri", "up", "missing primaries", "number"),
    "number_of_pending_tasks": Column("pending_tasks", "pt", "changes that wait", "number"),
    "max_task_wait_time": Column("max_task_wait_time", "mtwt", "the longest such wait", "number"),
    "percent": Column("active_shards_percent", "asp", "the share of copies that serve", "number"),
}
_MASTER = (
    Column("id", "", "the master's id"),
    Column("host", "h", "its host"),
    Column("ip", "", "its address"),
    Column("node", "n", "its name"),
)
_NODES = (
    Column("id", "nodeId", "the node's id", shown=False),
    Column("pid", "p", "its process", shown=False),
    Column("ip", "i", "its address"),
    Column("http_address", "http", "where it answers HTTP", shown=False),
    Column("version", "v", "the version that clients are told", shown=False),
    Column("disk.total", "dt diskTotal", "the size of its disk", "bytes", shown=False),
    Column("disk.used", "du diskUsed", "disk space in use", "bytes", shown=False),
    Column("disk.avail", "d da disk diskAvail", "disk space left", "bytes", shown=False),
    Column("disk.used_percent", "dup diskUsedPercent", "share in use", "number", shown=False),
    Column("heap.current", "hc heapCurrent", "its resident memory", "bytes", shown=False),
    Column("heap.percent", "hp heapPercent", "that as a share of the machine's", "number"),
    Column("heap.max", "hm heapMax", "the machine's memory", "bytes", shown=False),
    Column("ram.current", "rc ramCurrent", "the machine's memory in use", "bytes", shown=False),
    Column("ram.percent", "rp ramPercent", "that as a share", "number"),
    Column("ram.max", "rm ramMax", "the machine's memory", "bytes", shown=False),
    Column("file_desc.current", "fdc", "open files", "number", shown=False),
    Column("file_desc.percent", "fdp", "those as a share of the limit", "number", shown=False),
    Column("file_desc.max", "fdm", "the limit on open files", "number", shown=False),
    Column("cpu", "", "its share of all processors since it started", "number"),
    Column("load_1m", "l", "the machine's load over a minute", "number"),
    Column("load_5m", "", "over five minutes", "number"),
    Column("load_15m", "", "over fifteen minutes", "number"),
    Column("uptime", "u", "how long it has run", "millis", shown=False),
    Column("node.role", "r role nodeRole", "d for data, i for ingest, m for master"),
    Column("master", "m", "* for the node that decides"),
    Column("name", "n", "its name"),
)


@route("GET", "/_cat/count[/{index}]", params=TABLE_PARAMS)
def count_(c: Coordinator, r: Request) -> Response:
    body = encode({"size": 0, "track_total_hits": True})
    documents = search_brief(c, r.index, body, SearchOptions()).total
    columns = (*_CLOCK, Column("count", "dc docs.count docsCount", "searchable documents"))
    return render(r, columns, [_now() | {"count": documents}])


@route("GET", "/_cat/health", params=f"{TABLE_PARAMS} ts")
def health_(c: Coordinator, r: Request) -> Response:
    report = health(c)
    report["max_task_wait_time"] = report["task_max_waiting_in_queue_millis"] or "-"
    report["percent"] = f"{report['active_shards_percent_as_number']:.1f}%"
    row = _now() | {column.name: report[key] for key, column in _HEALTH.items()}
    return render(r, (*(_CLOCK if r.flag("ts", True) else ()), *_HEALTH.values()), [row])


@route("GET", "/_cat/nodes", params=f"{TABLE_PARAMS} full_id")
def nodes_(c: Coordinator, r: Request) -> Response:
    full_id = r.flag("full_id")
    rows = [_node_row(c, id, used, full_id) for id, used in nodes.usages(c).items()]
    return render(r, _NODES, rows)


@route("GET", "/_cat/master", params=TABLE_PARAMS)
def master(c: Coordinator, r: Request) -> Response:
    row = dict.fromkeys((column.name for column in _MASTER), "-")
    if name := c.nodes.get(id := c.master):
        row = {"id": id, "host": nodes.ip(c, id), "ip": nodes.ip(c, id), "node": name}
    return render(r, _MASTER, [row])


def _node_row(c: Coordinator, id: str, used: nodes.Usage, full_id: bool) -> Json:
    return {
        "id": id if full_id else id[:4],
        "pid": used.pid,
        "ip": nodes.ip(c, id),
        "http_address": nodes.http_address(c, id) or "-",
        "version": nodes.DIALECT_VERSION,
        "disk.total": used.disk,
        "disk.used": used.disk - used.free_disk,
        "disk.avail": used.free_disk,
        "disk.used_percent": 100 * (1 - used.free_disk / max(used.disk, 1)),
        **_share("heap", used.resident, used.memory),
        **_share("ram", used.memory - used.free_memory, used.memory),
        **_share("file_desc", used.descriptors, used.max_descriptors),
        "cpu": min(int(100 * used.cpu_seconds / used.uptime_seconds / used.processors), 100),
        **dict(zip(("load_1m", "load_5m", "load_15m"), used.load, strict=True)),
        "uptime": int(1000 * used.uptime_seconds),
        "node.role": "".join(role[0] for role in nodes.ROLES),
        "master": "*" if id == c.master else "-",
        "name": c.nodes.get(id),
    }


def _share(name: str, current: int, most: int) -> Json:
    percent = max(100 * current // most, 0)
    return {f"{name}.current": current, f"{name}.percent": percent, f"{name}.max": most}


def _now() -> Json:
    now = time.time()
    return {"epoch": int(now), "timestamp": time.strftime("%H:%M:%S", time.gmtime(now))}
