"""Everyday requests of many shapes beside OpenSearch, both over HTTP, with no force merge."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from bench.analytics import EVENT_FIELDS, SERVERS, Start, send_documents
from bench.engines.servers import Connection
from bench.meters import each_timed
from bench.report import progress
from bench.run import Run
from bench.search import report
from bench.shapes import Json, shapes

VALUES = 12
"""How many requests of each shape are sent, each with other values."""
TURN_SECONDS = {"shoal": 3, "OpenSearch": 25}
ORDERS, ITEMS = 100_000, 4
DEPEND_ON_SEGMENTS = ("phrase prefix",)
"""OpenSearch takes a prefix's first 50 terms segment by segment, so its hits are not compared."""

_TITLE = {"type": "text", "fields": {"raw": {"type": "keyword", "ignore_above": 256}}}
FIELDS: dict[str, Json] = {
    "en": {
        "title": _TITLE,
        "text": {"type": "text"},
        "source": {"type": "keyword"},
        "length": {"type": "integer"},
    },
    "events": EVENT_FIELDS,
    "orders": {"items": {"type": "nested", "properties": EVENT_FIELDS}},
}

Sent = tuple[str, bytes]
"""The path and the body of a request."""


def _orders(run: Run) -> Iterator[bytes]:
    events = run.documents("events", ORDERS * ITEMS)
    while items := list(islice(events, ITEMS)):
        yield json.dumps({"items": items}).encode() + b"\n"


def _load(run: Run, start: Start, folder: Path) -> None:
    with start(folder) as server, closing(Connection(server.port)) as client, ExitStack() as stack:
        lines: dict[str, Iterable[bytes]] = {
            name: stack.enter_context(run.corpus(name).open("rb")) for name in ("en", "events")
        }
        for name, documents in (lines | {"orders": _orders(run)}).items():
            mappings = {"dynamic": False, "properties": FIELDS[name]}
            index = {"settings": {"number_of_replicas": 0}, "mappings": mappings}
            client.request("PUT", f"/{name}", json.dumps(index).encode())
            send_documents(client, name, documents)
            for step in ("_refresh", "_flush"):
                client.request("POST", f"/{name}/{step}")


def loaded(run: Run, name: str) -> Path:
    return run.kept(f"{name.lower()}-breadth", partial(_load, run, SERVERS[name]))


def requests(run: Run) -> dict[str, list[Sent]]:
    by_shape, texts = defaultdict(list), run.queries()
    for number in range(VALUES):
        for shape, (index, body) in shapes(Random(VALUES * run.seed + number), texts).items():
            path = f"/{index}/_search?request_cache=false"
            by_shape[shape].append((path, json.dumps(body).encode()))
    return dict(by_shape)


def _counts(answer: Any) -> Iterator[int]:
    """The counts of all buckets. Sketches, and the order of hits that tie, may differ."""
    if isinstance(answer, dict):
        yield from [answer["doc_count"]] if "doc_count" in answer else []
        answer = [answer[key] for key in sorted(answer)]
    if isinstance(answer, list):
        for part in answer:
            yield from _counts(part)


def _substance(client: Connection, sent: Sent) -> tuple[int, int, list[int]]:
    answer = json.loads(client.request("POST", *sent))
    total = min(10_000, answer["hits"].get("total", {}).get("value", 0))
    return total, len(answer["hits"]["hits"]), list(_counts(answer.get("aggregations")))


def take_turn(
    port: int, by_shape: dict[str, list[Sent]], seconds: float, times: dict[str, list[list[float]]]
) -> None:
    """Sends all the requests again and again, and adds each round's times to those of its shape."""
    with closing(Connection(port)) as client:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for shape, all_sent in by_shape.items():
                times[shape].append(
                    each_timed(lambda sent: client.request("POST", *sent), all_sent)
                )


def measure(run: Run) -> None:
    by_shape, folders = requests(run), {name: loaded(run, name) for name in SERVERS}
    times: dict[str, dict[str, list[list[float]]]] = {name: defaultdict(list) for name in SERVERS}
    with ExitStack() as stack:
        ports = {name: stack.enter_context(SERVERS[name](folders[name])).port for name in SERVERS}
        answers = []
        for port in ports.values():
            with closing(Connection(port)) as client:
                client.request("GET", "/_cluster/health?wait_for_status=green&timeout=60s")
                ask = partial(_substance, client)
                answers.append({shape: list(map(ask, sent)) for shape, sent in by_shape.items()})
        for turn in range(run.rounds):
            progress(f"turn {turn + 1} of {run.rounds}")
            for name, port in ports.items():
                take_turn(port, by_shape, 1 if run.limit else TURN_SECONDS[name], times[name])

    samples = {(shape, name): times[name][shape] for name in SERVERS for shape in by_shape}
    report("Everyday requests over HTTP", "Request", samples, list(SERVERS), list(by_shape), "ms")
    compared = [shape for shape in by_shape if shape not in DEPEND_ON_SEGMENTS]
    if differing := [shape for shape in compared if answers[0][shape] != answers[1][shape]]:
        sys.exit(f"the counts of hits or of buckets differ in: {'; '.join(differing)}")
    print(f"The counts of hits and buckets agree in the {len(compared)} shapes compared.\n")
