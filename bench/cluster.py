"""Three nodes on one machine: fail-over, restart, and `_bulk` with a replica beside OpenSearch."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from bench import allocation
from bench.engines.cluster import HOST, Cluster, Etcd, free_ports, until
from bench.engines.native import MAPPINGS
from bench.engines.servers import Connection, opensearch_server
from bench.report import progress, ratio, table
from bench.run import Run
from bench.server import WARM_UP_BATCHES, bulk_bodies

NAMES = ("n1", "n2", "n3")
HEAP = "2g"
SETTINGS = {"number_of_shards": 3, "number_of_replicas": 1, "refresh_interval": "-1"}


def _request(port: int, method: str, path: str, body: object = None) -> Any:
    with closing(Connection(port)) as client:
        data = b"" if body is None else json.dumps(body).encode()
        return json.loads(client.request(method, path, data))


def _bulk_rate(ports: list[int], index: str, batches: list[bytes]) -> float:
    """Documents a second until all are searchable on both copies, with a client for each node."""

    def send(port: int, share: list[bytes]) -> None:
        with closing(Connection(port)) as client:
            for batch in share:
                if b'"errors":false' not in client.request("POST", f"/{index}/_bulk", batch)[:100]:
                    sys.exit("a bulk had errors")

    _request(ports[0], "PUT", f"/{index}", {"settings": SETTINGS, "mappings": MAPPINGS})
    _request(ports[0], "GET", f"/_cluster/health/{index}?wait_for_status=green")
    start = time.perf_counter()
    with ThreadPoolExecutor(len(ports)) as pool:
        list(pool.map(send, ports, (batches[at :: len(ports)] for at in range(len(ports)))))
    _request(ports[0], "POST", f"/{index}/_refresh")
    seconds = time.perf_counter() - start
    counts = _request(ports[0], "GET", f"/{index}/_stats/docs")["_all"]
    documents: int = counts["primaries"]["docs"]["count"]
    if counts["total"]["docs"]["count"] != 2 * documents:
        sys.exit("the replicas lack documents")
    return documents / seconds


def _bulk_median(ports: list[int], batches: list[bytes], rounds: int) -> float:
    """The index of the last round stays."""
    rates = []
    for share in [batches[:WARM_UP_BATCHES], *[batches] * rounds]:
        _request(ports[0], "DELETE", "/en?ignore_unavailable=true")
        rates.append(_bulk_rate(ports, "en", share))
    return median(rates[1:])


def _outage(ports: dict[str, int], harm: Callable[[str], None]) -> tuple[str, float]:
    """Whose primary was harmed, and the seconds until another node had a write acknowledged."""
    port = next(iter(ports.values()))
    _request(port, "DELETE", "/probe?ignore_unavailable=true")
    _request(port, "PUT", "/probe", {"settings": {"number_of_replicas": 1}})
    _request(port, "GET", "/_cluster/health?wait_for_status=green&wait_for_nodes=3&timeout=90s")
    _request(port, "PUT", "/probe/_doc/0", {"n": 0})
    copies = _request(port, "GET", "/_cat/shards/probe?format=json")
    victim = next(copy["node"] for copy in copies if copy["prirep"] == "p")
    other = next(port for name, port in ports.items() if name != victim)
    harm(victim)
    start = time.perf_counter()
    _request(other, "PUT", "/probe/_doc/1", {"n": 1})
    return victim, time.perf_counter() - start


@contextmanager
def _shoal(folder: Path) -> Iterator[Cluster]:
    etcd = Etcd(folder)
    with ExitStack() as stack:
        stack.callback(etcd.stop)
        etcd.start()
        cluster = stack.enter_context(Cluster(folder, etcd))
        cluster.start(*NAMES)
        yield cluster


def _ports(cluster: Cluster) -> dict[str, int]:
    return {name: int(node.url.rpartition(":")[2]) for name, node in cluster.nodes.items()}


def _measure_shoal(run: Run, batches: list[bytes]) -> tuple[float, dict[str, list[float]]]:
    killed, frozen, serving, green = [], [], [], []
    with run.scratch() as folder, _shoal(folder) as cluster:
        progress("loading three shoal nodes")
        rate = _bulk_median(list(_ports(cluster).values()), batches, run.rounds)
        for _ in range(run.rounds):
            progress("killing and freezing shoal's primaries")
            victim, seconds = _outage(
                _ports(cluster), lambda name: cluster[name].send(signal.SIGKILL)
            )
            killed.append(seconds)
            cluster[victim].stop()
            start = time.perf_counter()
            cluster.start(victim)
            db = cluster[victim].db
            if not db["en"].count():
                sys.exit("the restarted node found no documents")
            serving.append(time.perf_counter() - start)
            until(lambda db=db: db.health()["status"] == "green", "green")  # type: ignore[misc]
            green.append(time.perf_counter() - start)
            victim, seconds = _outage(
                _ports(cluster), lambda name: cluster[name].send(signal.SIGSTOP)
            )
            frozen.append(seconds)
            cluster[victim].send(signal.SIGCONT)
            cluster.settle()
    return rate, {
        "Writes resume after `kill -9` of the primary": killed,
        "Writes resume after SIGSTOP of the primary": frozen,
        "A restarted node answers a search": serving,
        "...and all its copies are back": green,
    }


def _measure_opensearch(run: Run, batches: list[bytes]) -> tuple[float, float]:
    transports = dict(zip(NAMES, free_ports(len(NAMES)), strict=True))
    shared = {
        "discovery.type": "zen",
        "discovery.seed_hosts": ",".join(f"{HOST}:{port}" for port in transports.values()),
        "cluster.initial_cluster_manager_nodes": NAMES[0],
    }
    with ExitStack() as stack:
        progress("loading three OpenSearch nodes")
        servers = {}
        for name, port in transports.items():
            settings = shared | {"node.name": name, "transport.port": port}
            folder = stack.enter_context(run.scratch())
            servers[name] = stack.enter_context(opensearch_server(folder, HEAP, settings))
        ports = {name: server.port for name, server in servers.items()}
        _request(ports[NAMES[0]], "GET", "/_cluster/health?wait_for_nodes=3&timeout=90s")
        rate = _bulk_median(list(ports.values()), batches, run.rounds)
        return rate, _outage(ports, lambda name: servers[name].process.kill())[1]


def measure(run: Run) -> None:
    batches = bulk_bodies(run)
    ours, times = _measure_shoal(run, batches)
    theirs, their_outage = _measure_opensearch(run, batches)
    table(
        "Three nodes, three shards, one replica",
        ["", "shoal", "OpenSearch", "shoal's advantage"],
        [["`_bulk`, documents a second", ours, theirs, ratio(ours / theirs)]],
    )
    peers: list[float | str] = [their_outage, "", "", ""]
    table(
        "Faults, in seconds",
        ["", "shoal, median", "shoal, worst", "OpenSearch, once"],
        [
            [what, median(taken), max(taken), peer]
            for (what, taken), peer in zip(times.items(), peers, strict=True)
        ],
    )
    allocation.measure(run)
