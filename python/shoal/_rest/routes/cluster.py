"""The cluster, its nodes and their tasks."""

from __future__ import annotations

from shoal._actions.admin import cluster_settings, cluster_state, nodes, placement, task_lookup
from shoal._actions.admin.health import health
from shoal._actions.admin.reroute import reroute
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import INDICES, MASTER, route
from shoal._state.cluster_state import Json
from shoal._state.patterns import split_list

_PASSING = ("relocating_shards", "initializing_shards")
_PRIORITIES = ("languid", "low", "normal", "high", "urgent", "immediate")
# Routes of Elasticsearch whose paths would otherwise pass for the name of a node.
_NOT_OF_NODES = {
    **dict.fromkeys(("hot_threads", "hotthreads"), "see _tasks, /metrics and the slow log"),
    "usage": "/metrics counts the requests of each route",
    "shutdown": "drain a node with cluster.routing.allocation.exclude._name",
    "reload_secure_settings": "shoal has no keystore",
}


@route("GET HEAD", "/")
def info(c: Coordinator, r: Request) -> Json:
    return nodes.greeting(c)


@route(
    "GET",
    "/_cluster/health[/{index}]",
    params=f"{MASTER} expand_wildcards level wait_for_status wait_for_nodes wait_for_active_shards "
    "wait_for_events wait_for_no_relocating_shards wait_for_no_initializing_shards",
)
def health_(c: Coordinator, r: Request) -> Response:
    """A change is complete when its request is answered, so no event is pending."""
    r.choice("wait_for_events", _PRIORITIES)
    report = health(
        c,
        r.index,
        r.indices_options(),
        level=r.text("level") or "cluster",
        wait_for_status=r.text("wait_for_status"),
        wait_for_nodes=r.text("wait_for_nodes"),
        wait_for_active_shards=r.text("wait_for_active_shards"),
        wait_for_no=[count for count in _PASSING if r.flag(f"wait_for_no_{count}")],
        timeout=r.seconds("timeout"),
    )
    return answer(report, 408 if report["timed_out"] else 200)


@route("POST", "/_cluster/reroute", params=f"{MASTER} retry_failed dry_run=false", body=True)
def reroute_(c: Coordinator, r: Request) -> Json:
    """Copies that have failed are tried again without being asked for."""
    return reroute(c, r.json())


@route("GET POST", "/_cluster/allocation/explain", params="master_timeout", body=True)
def explain_allocation(c: Coordinator, r: Request) -> Json:
    return placement.explain(c, r.json())


@route(
    "GET",
    "/_cluster/state[/{metric}]",
    "/_cluster/state/{metric}/{index}",
    params=f"{MASTER} {INDICES} flat_settings",
)
def state(c: Coordinator, r: Request) -> Json:
    return cluster_state.describe(
        c, r.parts.get("metric"), r.index, r.indices_options(), flat=r.flag("flat_settings")
    )


@route("GET", "/_cluster/settings", params=f"{MASTER} flat_settings include_defaults")
def get_settings(c: Coordinator, r: Request) -> Json:
    flat = r.flag("flat_settings")
    return cluster_settings.get(c, flat=flat, include_defaults=r.flag("include_defaults"))


@route("PUT", "/_cluster/settings", params=f"{MASTER} flat_settings", body=True)
def put_settings(c: Coordinator, r: Request) -> Json:
    return cluster_settings.put(c, r.json(), flat=r.flag("flat_settings"))


@route("GET", "/_nodes[/{nodes}]", "/_nodes/{nodes}/{metric}", params="timeout")
def nodes_info(c: Coordinator, r: Request) -> Json:
    selector, metrics = r.parts.get("nodes", ""), r.parts.get("metric", "")
    for name in (selector, metrics):
        if advice := _NOT_OF_NODES.get(name):
            raise BadRequest(f"[{name}] is not supported; {advice}")
    if not metrics and set(split_list(selector)) <= set(nodes.INFO_SECTIONS):
        selector, metrics = "", selector
    return nodes.info(c, selector, metrics)


@route(
    "GET",
    "/_nodes[/{nodes}]/stats",
    "/_nodes[/{nodes}]/stats/{metric}",
    "/_nodes[/{nodes}]/stats/{metric}/{index_metric}",
    params="timeout level=node",
)
def nodes_stats(c: Coordinator, r: Request) -> Json:
    parts = r.parts
    return nodes.statistics(
        c, parts.get("nodes", ""), parts.get("metric", ""), parts.get("index_metric")
    )


@route("GET", "/_tasks", params="actions detailed timeout group_by=nodes wait_for_completion=false")
def list_tasks(c: Coordinator, r: Request) -> Json:
    return task_lookup.running(c, r.text("actions"))


@route("GET", "/_tasks/{id}", params="wait_for_completion timeout")
def get_task(c: Coordinator, r: Request) -> Json:
    timeout = r.seconds("timeout")
    wait = r.flag("wait_for_completion")
    return task_lookup.get(c, r.parts["id"], wait, 30 if timeout is None else timeout)


@route("POST", "/_tasks[/{id}]/_cancel", params="actions wait_for_completion")
def cancel_task(c: Coordinator, r: Request) -> Json:
    id, actions = r.parts.get("id"), r.text("actions")
    if id is not None and actions is not None:
        raise BadRequest("name either a task or [actions] to cancel, not both")
    return task_lookup.cancel(c, id, actions, wait=r.flag("wait_for_completion"))
