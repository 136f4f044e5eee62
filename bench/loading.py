"""Loading the events into monthly indices: from JSON Lines and CSV, and beside OpenSearch."""

import csv
import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import shoal
from bench.engines.servers import Connection, opensearch_server
from bench.meters import Memory, watched
from bench.report import progress, ratio, table
from bench.run import Run
from bench.scale import FACTOR, multiplied
from bench.server import BATCH, WARM_UP_BATCHES, WORKING_HEAP

_NUMBERS = {"event_id": "long", "user_id": "long", "amount": "double"}
_NUMBERS |= dict.fromkeys(("age", "city", "province"), "integer")
_TYPES = _NUMBERS | {"phone": "keyword", "type": "keyword", "inserttime": "date", "content": "text"}
MAPPINGS = {"properties": {name: {"type": kind} for name, kind in _TYPES.items()}}
# What `--fast` sets.
_FAST = {"number_of_replicas": 0, "refresh_interval": "30s", "translog.durability": "async"}


def _load(file: str, folder: str) -> None:
    with shoal.open(folder) as db:
        start = time.perf_counter()
        events = db["events-{inserttime:%Y-%m}"]
        loaded = events.load(file, id_field="event_id", mappings=MAPPINGS, fast=True).loaded
        seconds = time.perf_counter() - start
        assert db["events-*"].count() == loaded
        print(loaded / seconds)


def _shoal(run: Run, file: Path) -> tuple[float, Memory]:
    progress(f"loading {file.name}")
    with run.scratch() as folder:
        rate, peak = watched([sys.executable, "-m", "bench.loading", file, folder])
    return float(rate), peak


def _as_csv(run: Run) -> Path:
    def write(folder: Path) -> None:
        with (folder / "events.csv").open("w", encoding="utf-8", newline="") as out:
            rows = csv.DictWriter(out, list(next(run.documents("events"))))
            rows.writeheader()
            rows.writerows(run.documents("events"))

    return run.kept("corpus-events-csv", write) / "events.csv"


def _bulks(run: Run, prefix: str, most: int | None = None) -> list[bytes]:
    def item(line: bytes) -> bytes:
        event = json.loads(line)
        target = {"_index": f"{prefix}-{event['inserttime'][:7]}", "_id": event["event_id"]}
        return json.dumps({"index": target}).encode() + b"\n" + line

    with run.corpus("events").open("rb") as lines:
        return list(islice(iter(lambda: b"".join(map(item, islice(lines, BATCH))), b""), most))


def _opensearch(port: int, prefix: str, bulks: list[bytes]) -> float:
    """Documents a second until all are committed and searchable, with a client for each core."""

    def send(share: list[bytes]) -> None:
        with closing(Connection(port)) as client:
            for bulk in share:
                if b"true" in client.request("POST", "/_bulk?filter_path=errors", bulk):
                    sys.exit("a bulk had errors")

    clients = os.cpu_count() or 1
    with closing(Connection(port)) as control, ThreadPoolExecutor(clients) as pool:
        start = time.perf_counter()
        list(pool.map(send, (bulks[at::clients] for at in range(clients))))
        control.request("POST", f"/{prefix}-*/_flush")
        control.request("POST", f"/{prefix}-*/_refresh")
        seconds = time.perf_counter() - start
        documents: int = json.loads(control.request("GET", f"/{prefix}-*/_count"))["count"]
        control.request("DELETE", f"/{prefix}-*")  # Its merges must not run in shoal's turn.
    return documents / seconds


def measure(run: Run) -> None:
    files = {"shoal, JSON Lines": run.corpus("events"), "shoal, CSV": _as_csv(run)}
    rates: dict[str, list[float]] = {name: [] for name in [*files, "OpenSearch, `_bulk`"]}
    peaks, bulks = [], _bulks(run, "events")
    with run.scratch() as folder, opensearch_server(folder, WORKING_HEAP) as server:
        template = {"settings": _FAST, "mappings": MAPPINGS}
        body = json.dumps({"index_patterns": ["events-*", "warm-*"], "template": template})
        with closing(Connection(server.port)) as control:
            control.request("PUT", "/_index_template/events", body.encode())
        progress("warming OpenSearch up")
        _opensearch(server.port, "warm", _bulks(run, "warm", 3 * WARM_UP_BATCHES))
        for _ in range(run.rounds):
            loads = [_shoal(run, file) for file in files.values()]
            peaks.append(loads[0][1])
            progress("loading OpenSearch")
            figures = [*(rate for rate, _ in loads), _opensearch(server.port, "events", bulks)]
            for samples, figure in zip(rates.values(), figures, strict=True):
                samples.append(figure)
    medians = {name: statistics.median(samples) for name, samples in rates.items()}
    lines, _, theirs = medians.values()
    table(
        "Loading the events into monthly indices",
        ["", "Documents a second", "Beside JSON Lines", "Beside OpenSearch"],
        (
            [name, median, ratio(median / lines), ratio(median / theirs)]
            for name, median in medians.items()
        ),
    )

    with run.scratch() as folder:
        rate, large = _shoal(run, multiplied(run.corpus("events"), folder / "more.jsonl", FACTOR))
    small = map(statistics.median, zip(*peaks, strict=True))
    labels = ["Documents a second", "Peak resident memory, MB", "The same without mapped files, MB"]
    table(
        f"{FACTOR} times the events",
        ["", "1x", f"{FACTOR}x", "Growth"],
        (
            [label, a, b, ratio(b / a)]
            for label, a, b in zip(labels, [lines, *small], [rate, *large], strict=True)
        ),
    )


if __name__ == "__main__":
    _load(*sys.argv[1:])
