"""What a node says of itself: its version, address, process and disk."""

from __future__ import annotations

import os
import resource
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

from shoal import _core
from shoal._actions import stats
from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import IndicesOptions
from shoal._cluster.patterns import matches, split_list
from shoal._cluster.state import Json
from shoal._errors import BadRequest

DIALECT_VERSION = "8.19.0"
"""The version of Elasticsearch that clients are told they are talking to."""
_DIALECT_LUCENE = "9.12.2"
ROLES = ["data", "ingest", "master"]
INFO_SECTIONS = ("settings", "os", "process", "http", "plugins")
EVERY_OPEN_INDEX = IndicesOptions(expand_wildcards="open,hidden")

_PAGE = resource.getpagesize()
_STARTED = time.monotonic()


class Usage(NamedTuple):
    """Of this process and its machine. Sizes are in bytes."""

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


def usage(c: Coordinator) -> Usage:
    memory = os.sysconf("SC_PHYS_PAGES") * _PAGE
    if sys.platform == "linux":
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * _PAGE
        free = os.sysconf("SC_AVPHYS_PAGES") * _PAGE
    else:
        # Only the peak is to be had, and nothing of other processes.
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
    )


def ip(c: Coordinator) -> str:
    return c.http_address[0] if c.http_address else "127.0.0.1"


def http_address(c: Coordinator) -> str | None:
    if c.http_address is None:
        return None
    host, port = c.http_address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def greeting(c: Coordinator) -> Json:
    return {
        "name": c.nodes[c.node.id],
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
    system = os.uname()
    address = http_address(c)
    sections = {
        "settings": {
            "cluster": {"name": c.cluster_name},
            "node": {"name": c.nodes[c.node.id]},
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
    return _listing(c, selector, {"version": DIALECT_VERSION} | _chosen(sections, metrics))


def statistics(c: Coordinator, selector: str, metrics: str, index_metrics: str | None) -> Json:
    used = usage(c)
    counted = stats.stats(c, "", EVERY_OPEN_INDEX, metrics=index_metrics, level="cluster")
    free = {"free_in_bytes": used.free_disk, "available_in_bytes": used.free_disk}
    sections = {
        "indices": counted["_all"]["total"],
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
    return _listing(
        c, selector, {"timestamp": int(1000 * time.time())} | _chosen(sections, metrics)
    )


def _chosen(sections: Json, metrics: str) -> Json:
    wanted = set(split_list(metrics or "_all"))
    if unknown := wanted - {"_all", "_none", *sections}:
        raise BadRequest(f"there is no metric [{min(unknown)}]; there are {', '.join(sections)}")
    return {k: v for k, v in sections.items() if {k, "_all"} & wanted and v is not None}


def _listing(c: Coordinator, selector: str, facts: Json) -> Json:
    id, name = c.node.id, c.nodes[c.node.id]
    names = (id, name, ip(c), "_all", "_local", "_master", *(f"{role}:true" for role in ROLES))
    chosen = any(matches(item, n) for item in split_list(selector or "_all") for n in names)
    node = {"name": name, "host": ip(c), "ip": ip(c), "roles": ROLES, "attributes": {}, **facts}
    return {
        "_nodes": {"total": int(chosen), "successful": int(chosen), "failed": 0},
        "cluster_name": c.cluster_name,
        "nodes": {id: node} if chosen else {},
    }
