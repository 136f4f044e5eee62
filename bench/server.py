"""shoal's server beside OpenSearch: starting, idling, `_bulk` and `_search`."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice

from bench.engines.native import MAPPINGS, query
from bench.engines.servers import Connection, Server, opensearch_server, shoal_server
from bench.meters import each_timed, memory_mb
from bench.report import progress, ratio, table
from bench.run import Run
from bench.search import Timers, compare, warm_up

BATCH = 2000
WARM_UP_BATCHES = 50
WARM_UP_SECONDS = {"shoal": 3, "OpenSearch": 60}
IDLE_SECONDS = 3
# The heap that OpenSearch ships with, for idling, and one with room to spare, for working.
DEFAULT_HEAP, WORKING_HEAP = "1g", "4g"

_SETTINGS = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": "-1"}


def bulk_bodies(run: Run) -> list[bytes]:
    with run.corpus("en").open("rb") as lines:
        pairs = (b'{"index":{"_id":"%d"}}\n%s' % (json.loads(line)["id"], line) for line in lines)
        return list(iter(lambda: b"".join(islice(pairs, BATCH)), b""))


def _bulk_rate(server: Server, index: str, batches: list[bytes]) -> float:
    """Documents a second until all are searchable, with a client for each core."""

    def send(share: list[bytes]) -> None:
        with closing(Connection(server.port)) as client:
            for batch in share:
                if b'"errors":false' not in client.request("POST", f"/{index}/_bulk", batch)[:100]:
                    sys.exit("a bulk had errors")

    clients = os.cpu_count() or 1
    with closing(Connection(server.port)) as control, ThreadPoolExecutor(clients) as pool:
        definition = json.dumps({"settings": _SETTINGS, "mappings": MAPPINGS})
        control.request("PUT", f"/{index}", definition.encode())
        start = time.perf_counter()
        list(pool.map(send, (batches[at::clients] for at in range(clients))))
    with closing(Connection(server.port)) as control:
        control.request("POST", f"/{index}/_refresh")
        seconds = time.perf_counter() - start
        documents: int = json.loads(control.request("GET", f"/{index}/_count"))["count"]
        # This also keeps its background merges out of the other server's turn.
        control.request("POST", f"/{index}/_forcemerge?max_num_segments=1")
        control.request("POST", f"/{index}/_refresh")
    return documents / seconds


def _search_times(server: Server, bodies: dict[str, list[bytes]], kind: str) -> list[float]:
    with closing(Connection(server.port)) as client:
        return each_timed(partial(client.request, "POST", "/en/_search"), bodies[kind])


def measure(run: Run) -> None:
    starts, idle, rates = [], [], []
    for start in (shoal_server, partial(opensearch_server, heap=DEFAULT_HEAP)):
        progress("starting a server to idle")
        with run.scratch() as folder, start(folder) as server:
            time.sleep(IDLE_SECONDS)
            family = [server.process, *server.process.children(recursive=True)]
            starts.append(server.start_seconds)
            idle.append(sum(memory_mb(process).resident for process in family))

    batches = bulk_bodies(run)
    bodies = {
        kind: [json.dumps({"query": query(kind, text)}).encode() for text in texts]
        for kind, texts in run.queries().items()
    }
    with ExitStack() as stack:
        timers: Timers = {}
        working = {
            "shoal": shoal_server,
            "OpenSearch": partial(opensearch_server, heap=WORKING_HEAP),
        }
        for name, start in working.items():
            progress(f"loading {name}")
            server = stack.enter_context(start(stack.enter_context(run.scratch())))
            _bulk_rate(server, "warm-up", batches[:WARM_UP_BATCHES])
            rates.append(_bulk_rate(server, "en", batches))
            timers[name] = partial(_search_times, server, bodies)
            warm_up([timers[name]], list(bodies), 1 if run.limit else WARM_UP_SECONDS[name])
        compare("`_search` over HTTP, top 10 with sources", timers, list(bodies), run.rounds)

    table(
        "The server",
        ["", "shoal", "OpenSearch", "shoal's advantage"],
        [
            ["`_bulk`, documents a second", *rates, ratio(rates[0] / rates[1])],
            ["Start to first answer, s", *starts, ratio(starts[1] / starts[0])],
            ["Idle resident memory, MB", *idle, ratio(idle[1] / idle[0])],
        ],
    )
