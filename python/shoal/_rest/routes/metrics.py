"""`/metrics`, in Prometheus's text format.

A node reports only its own share, so that the sum over the nodes is the cluster's figure.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from shoal._actions.admin import nodes, stats
from shoal._actions.admin.health import health
from shoal._actions.admin.placement import placements
from shoal._coordinator.coordinator import Coordinator
from shoal._core import memory
from shoal._rest.messages import Request, Response
from shoal._rest.request_counts import BUCKETS, COUNTS
from shoal._rest.router import route
from shoal._rest.routes import indices
from shoal._state.cluster_state import Json

_Sample = tuple[dict[str, str], float]
# A replica repeats its primary's documents and writes, so it is left out of these.
_OF_PRIMARIES = (
    ("documents", "docs.count", "Live documents."),
    ("deleted_documents", "docs.deleted", "Documents deleted but not yet merged away."),
    ("indexed_total", "indexing.index_total", "Documents indexed since the index was opened."),
    ("deletes_total", "indexing.delete_total", "Deletes since the index was opened."),
)
_OF_ALL_COPIES = (
    ("store_bytes", "store.size_in_bytes", "Disk space of the segments."),
    ("segments", "segments.count", "Segments."),
    ("translog_bytes", "translog.size_in_bytes", "Disk space of the translog."),
    ("gets_total", "get.total", "Gets since the index was opened."),
    ("refreshes_total", "refresh.total", "Refreshes since the index was opened."),
    ("flushes_total", "flush.total", "Flushes since the index was opened."),
    ("merges_total", "merges.total", "Merges since the index was opened."),
)


@route("GET", "/metrics", params=indices.DESCRIBING)
def metrics_or_index(c: Coordinator, r: Request) -> Response | Json:
    """An index may have this name. Elasticsearch's clients ask for JSON, and Prometheus never."""
    if "json" not in r.accept and not r.params:
        return metrics(c, r)
    r.parts = {"index": "metrics"}
    return indices.get(c, r)


@route("GET", "/_shoal/metrics")
def metrics(c: Coordinator, r: Request) -> Response:
    text = "\n".join([*_process(c), *_cluster(c), *_indices(c), *_requests(), ""])
    return Response(200, text.encode(), "text/plain; version=0.0.4; charset=utf-8")


def _process(c: Coordinator) -> Iterator[str]:
    used = nodes.usage(c)
    for name, meaning, value in (
        ("process_resident_memory_bytes", "Memory in use, mapped files included.", used.resident),
        ("process_cpu_seconds_total", "Processor time.", used.cpu_seconds),
        ("process_open_fds", "Open files and sockets.", used.descriptors),
        ("process_max_fds", "The limit on those.", used.max_descriptors),
        ("shoal_disk_free_bytes", "Room on the disk of the data folder.", used.free_disk),
        ("shoal_memory_budget_bytes", "The memory that requests may hold.", memory.limit()),
        ("shoal_memory_reserved_bytes", "The memory that they hold now.", memory.reserved()),
    ):
        yield from _family(name, meaning, [({}, value)])


def _cluster(c: Coordinator) -> Iterator[str]:
    report = health(c)
    colours = [({"status": s}, int(report["status"] == s)) for s in ("green", "yellow", "red")]
    yield from _family("shoal_cluster_health", "1 for the present status.", colours)
    copies = (copy for index in c.state.indices.values() for copy in placements(c, index))
    active = sum(copy.node == c.node.id and copy.active for copy in copies)
    unassigned = report["unassigned_shards"] if c.master == c.node.id else 0
    yield from _family(
        "shoal_shards",
        "Shard copies on this node. The master reports the unassigned.",
        [({"state": "active"}, active), ({"state": "unassigned"}, unassigned)],
    )


def _indices(c: Coordinator) -> Iterator[str]:
    held = {name: stats.own_copies(c, index) for name, index in sorted(c.state.indices.items())}
    for metrics, with_replicas in ((_OF_PRIMARIES, False), (_OF_ALL_COPIES, True)):
        counted = {
            index: [counts for primary, counts in copies if primary or with_replicas]
            for index, copies in held.items()
            if copies
        }
        for name, place, meaning in metrics:
            section, key = place.split(".")
            samples = [
                ({"index": index}, sum(counts[section][key] for counts in copies))
                for index, copies in counted.items()
            ]
            yield from _family(f"shoal_index_{name}", meaning, samples)


def _requests() -> Iterator[str]:
    requests, seconds = COUNTS.snapshot()
    by_status: Counter[tuple[str, int]] = Counter()
    by_bucket: Counter[tuple[str, int]] = Counter()
    for (name, status, bucket), count in requests.items():
        by_status[name, status] += count
        by_bucket[name, bucket] += count
    samples = [({"route": k[0], "status": str(k[1])}, n) for k, n in sorted(by_status.items())]
    yield from _family("shoal_requests_total", "REST requests answered.", samples)

    family = "shoal_request_duration_seconds"
    yield f"# HELP {family} Time from a whole request to its answer."
    yield f"# TYPE {family} histogram"
    for name, spent in sorted(seconds.items()):
        count = 0
        for bucket, bound in enumerate(BUCKETS):
            count += by_bucket[name, bucket]
            labels = {"route": name, "le": str(bound).replace("inf", "+Inf")}
            yield _line(f"{family}_bucket", labels, count)
        yield _line(f"{family}_sum", {"route": name}, spent)
        yield _line(f"{family}_count", {"route": name}, count)


def _family(name: str, meaning: str, samples: Iterable[_Sample]) -> Iterator[str]:
    yield f"# HELP {name} {meaning}"
    yield f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}"
    for labels, value in samples:
        yield _line(name, labels, value)


def _line(name: str, labels: dict[str, str], value: float) -> str:
    # An index's name can hold no quote or backslash.
    pairs = ",".join(f'{key}="{text}"'.replace("\n", "\\n") for key, text in labels.items())
    return f"{name}{{{pairs}}} {value}" if pairs else f"{name} {value}"
