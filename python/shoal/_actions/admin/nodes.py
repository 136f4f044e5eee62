"""What a node says of itself: its version, address, process and disk."""

from __future__ import annotations

import os
import resource
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, TypeVarTuple

from shoal import _core
from shoal._actions.admin import stats
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._errors import BadRequest, Error
from shoal._state.cluster_state import Json
from shoal._state.patterns import matches, split_list

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

DIALECT_VERSION = "8.19.0"
"""The version of Elasticsearch that clients are told they are talking to."""
_DIALECT_LUCENE = "9.12.2"
ROLES = ["data", "ingest", "master"]
INFO_SECTIONS = (
    *("settings", "os", "process", "http", "plugins"),
    *("jvm", "thread_pool", "transport", "ingest", "aggregations", "indices"),
)
"""Elasticsearch's sections. In a path they are never taken for nodes, even those that shoal
lacks."""

_PAGE = resource.getpagesize()
_STARTED = time.monotonic()


class Usage(NamedTuple):
    """The resources of this process and its machine. Sizes are in bytes."""

    resident: int
    memory: int
    free_memory: int
    cpu_seconds: float
    uptime_seconds: float
    load: tuple[float, float, float]
    descriptors: int
    max_descriptors: int
    disk: int
    free_disk: int
    pid: int
    processors: int


def usage(c: Coordinator) -> Usage:
    memory = os.sysconf("SC_PHYS_PAGES") * _PAGE
    if sys.platform == "linux":
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * _PAGE
        free = os.sysconf("SC_AVPHYS_PAGES") * _PAGE
    else:
        # This system reports only the peak, and nothing of other processes.
        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        free = memory - resident
    disk = shutil.disk_usage(c.node.folder.path)
    return Usage(
        resident,
        memory,
        free,
        time.process_time(),
        time.monotonic() - _STARTED,
        os.getloadavg(),
        sum(1 for _ in Path("/dev/fd").iterdir()),
        resource.getrlimit(resource.RLIMIT_NOFILE)[0],
        disk.total,
        disk.free,
        os.getpid(),
        os.cpu_count() or 1,
    )


def usages(c: Coordinator) -> dict[str, Usage]:
    """The usage of each node that answers."""
    answers = _ask(c, list(c.nodes), _usage)
    return {id: used for id, used in answers.items() if not isinstance(used, Error)}


def ip(c: Coordinator, node: str | None = None) -> str:
    if member := c.state.members.get(node or c.node.id):
        return member.host
    return c.http_address[0] if c.http_address else "127.0.0.1"


def http_address(c: Coordinator, node: str | None = None) -> str | None:
    if member := c.state.members.get(node or c.node.id):
        return member.http
    if c.http_address is None:
        return None
    host, port = c.http_address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def greeting(c: Coordinator) -> Json:
    return {
        "name": c.nodes.get(c.node.id),
        "cluster_name": c.cluster_name,
        "cluster_uuid": c.state.uuid,
        "version": {
            "number": DIALECT_VERSION,
            "shoal": _core.VERSION,
            "build_flavor": "default",
            "build_type": "wheel",
            "build_snapshot": False,
            # The typed clients, such as Java's, reject an answer without these three.
            "build_hash": "unknown",
            "build_date": "1970-01-01T00:00:00.000Z",
            "lucene_version": _DIALECT_LUCENE,
            "minimum_wire_compatibility_version": DIALECT_VERSION,
            "minimum_index_compatibility_version": DIALECT_VERSION,
        },
        "tagline": "Elasticsearch as a pip install",
    }


def info(c: Coordinator, selector: str, metrics: str) -> Json:
    return _listing(c, _ask(c, _selected(c, selector), _info, metrics))


def statistics(c: Coordinator, selector: str, metrics: str, index_metrics: str | None) -> Json:
    return _listing(c, _ask(c, _selected(c, selector), _statistics, metrics, index_metrics))


@remote
def _usage(c: Coordinator) -> Usage:
    return usage(c)


@remote
def _info(c: Coordinator, metrics: str) -> Json:
    system = os.uname()
    address = http_address(c)
    sections = {
        "settings": {
            "cluster": {"name": c.cluster_name},
            "node": {"name": c.nodes.get(c.node.id)},
            "path": {"data": str(c.node.folder.path)},
        },
        "os": {
            "name": system.sysname,
            "arch": system.machine,
            "version": system.release,
            "available_processors": os.cpu_count(),
            "allocated_processors": c.node.runtime.threads,
        },
        "process": {"id": os.getpid(), "mlockall": False},
        "http": address and {"bound_address": [address], "publish_address": address},
        "plugins": [],
    }
    return {"version": DIALECT_VERSION} | _chosen(sections, metrics)


@remote
def _statistics(c: Coordinator, metrics: str, index_metrics: str | None) -> Json:
    used = usage(c)
    free = {"free_in_bytes": used.free_disk, "available_in_bytes": used.free_disk}
    sections = {
        "indices": stats.own(c, index_metrics),
        "os": {
            "cpu": {"load_average": dict(zip(("1m", "5m", "15m"), used.load, strict=True))},
            "mem": {
                "total_in_bytes": used.memory,
                "free_in_bytes": used.free_memory,
                "used_in_bytes": used.memory - used.free_memory,
            },
        },
        "process": {
            "open_file_descriptors": used.descriptors,
            "max_file_descriptors": used.max_descriptors,
            "cpu": {"total_in_millis": int(1000 * used.cpu_seconds)},
            "mem": {"resident_in_bytes": used.resident},
        },
        "fs": {"total": {"total_in_bytes": used.disk, **free}},
    }
    return {"timestamp": int(1000 * time.time())} | _chosen(sections, metrics)


def _chosen(sections: Json, metrics: str) -> Json:
    wanted = set(split_list(metrics or "_all"))
    if unknown := wanted - {"_all", "_none", *sections}:
        raise BadRequest(f"there is no metric [{min(unknown)}]; there are {', '.join(sections)}")
    return {k: v for k, v in sections.items() if {k, "_all"} & wanted and v is not None}


def _selected(c: Coordinator, selector: str) -> list[str]:
    """Items apply in order. Every node has every role, so `ROLE:false` takes them all away."""
    items = split_list(selector or "_all")
    for at, item in reversed(list(enumerate(items))):
        if item in (f"{role}:false" for role in ROLES):
            items = items[at + 1 :]
            break

    def is_chosen(id: str, name: str) -> bool:
        names = [id, name, ip(c, id), "_all", *(f"{role}:true" for role in ROLES)]
        names += ["_local"] * (id == c.node.id) + ["_master"] * (id == c.master)
        return any(matches(item, n) for item in items for n in names)

    return [id for id, name in c.nodes.items() if is_chosen(id, name)]


def _ask(
    c: Coordinator,
    ids: list[str],
    handler: Callable[[Coordinator, *Arguments], Answer],
    *arguments: *Arguments,
) -> dict[str, Answer | Error]:
    def call(id: str) -> Answer:
        return c.transport.call(id, handler, *arguments)

    return dict(zip(ids, c.gather([partial(call, id) for id in ids]), strict=True))


def _listing(c: Coordinator, answers: dict[str, Json | Error]) -> Json:
    nodes, failures = {}, []
    for id, facts in answers.items():
        if isinstance(facts, BadRequest):
            raise facts
        if isinstance(facts, Error):
            failures.append(facts.to_json() | {"node_id": id})
        else:
            place = {"name": c.nodes.get(id), "host": ip(c, id), "ip": ip(c, id)}
            nodes[id] = place | {"roles": ROLES, "attributes": {}, **facts}
    header: Json = {"total": len(answers), "successful": len(nodes), "failed": len(failures)}
    header |= {"failures": failures} if failures else {}
    return {"_nodes": header, "cluster_name": c.cluster_name, "nodes": nodes}
