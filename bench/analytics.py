"""Aggregations and a ranked filter on the events, beside OpenSearch, both over HTTP."""

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bench.engines.servers import Connection, Server, opensearch_server, shoal_server
from bench.meters import each_timed
from bench.run import Run
from bench.search import Timers, compare, warm_up

Start = Callable[[Path], AbstractContextManager[Server]]

SERVERS: dict[str, Start] = {
    "shoal": shoal_server,
    "OpenSearch": partial(opensearch_server, heap="4g"),
}
WARM_UP_SECONDS = {"shoal": 2, "OpenSearch": 40}
BATCH = 5000
REPEATS = 10
SEARCH = "/events/_search?request_cache=false"

_TYPES = {
    "long": ["event_id", "user_id"],
    "integer": ["age", "city", "province"],
    "keyword": ["phone", "type"],
    "double": ["amount"],
    "date": ["inserttime"],
}
EVENT_FIELDS = {name: {"type": kind} for kind, names in _TYPES.items() for name in names}
INDEX = {
    "settings": {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": "-1"},
    "mappings": {"dynamic": False, "properties": EVENT_FIELDS},
}


def searches(heavy_user: int) -> dict[str, dict[str, Any]]:
    total = {"total": {"sum": {"field": "amount"}}}
    days = {"field": "inserttime", "calendar_interval": "day"}
    features = total | {"last": {"max": {"field": "inserttime"}}}
    ranking = "(age:[17 TO 23]^19 OR age:[14 TO 26]^16) OR city:287^5 OR province:9^20"
    recommended = {
        "filter": {"term": {"type": "login"}},
        "should": {"query_string": {"query": ranking}},
    }

    def grouped(by: dict[str, Any], metrics: dict[str, Any]) -> dict[str, Any]:
        return {"size": 0, "aggs": {"groups": by | {"aggs": metrics}}}

    return {
        "terms with sum": grouped({"terms": {"field": "type"}}, total),
        "top users with sum": grouped({"terms": {"field": "user_id"}}, total),
        "day histogram with sum": grouped({"date_histogram": days}, total),
        "a heavy user's features": grouped({"terms": {"field": "type"}}, features)
        | {"query": {"bool": {"filter": {"term": {"user_id": heavy_user}}}}},
        "recommendation": {"query": {"bool": recommended}},
    }


def send_documents(client: Connection, index: str, lines: Iterable[bytes]) -> None:
    pairs = (b'{"index":{"_id":"%d"}}\n%s' % pair for pair in enumerate(lines))
    while batch := b"".join(islice(pairs, BATCH)):
        if b'"errors":false' not in client.request("POST", f"/{index}/_bulk", batch)[:100]:
            sys.exit("a bulk had errors")


def _load(run: Run, start: Start, folder: Path) -> None:
    with start(folder) as server, closing(Connection(server.port)) as client:
        client.request("PUT", "/events", json.dumps(INDEX).encode())
        with run.corpus("events").open("rb") as lines:
            send_documents(client, "events", lines)
        for step in ("_refresh", "_forcemerge?max_num_segments=1", "_refresh", "_flush"):
            client.request("POST", f"/events/{step}")


def loaded(run: Run, name: str) -> Path:
    return run.kept(f"{name.lower()}-analytics", partial(_load, run, SERVERS[name]))


def _substance(answer: bytes) -> Any:
    """Which of the hits that tie come first depends on how segments were merged."""
    found = json.loads(answer)
    groups = found.get("aggregations", {}).get("groups", {})
    # On one shard there is no error, but OpenSearch may search it in slices and report theirs.
    groups.pop("doc_count_error_upper_bound", None)
    return [found["hits"]["total"], [hit["_score"] for hit in found["hits"]["hits"]], groups]


def _agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(_agree(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_agree, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-13)
    return bool(ours == theirs)


def _times(client: Connection, bodies: dict[str, bytes], kind: str) -> list[float]:
    return each_timed(partial(client.request, "POST", SEARCH), REPEATS * [bodies[kind]])


def measure(run: Run) -> None:
    [(user, events)] = Counter(event["user_id"] for event in run.documents("events")).most_common(1)
    bodies = {kind: json.dumps(body).encode() for kind, body in searches(user).items()}
    folders = {name: loaded(run, name) for name in SERVERS}
    with ExitStack() as stack:
        timers: Timers = {}
        answers = []
        ports = {
            name: stack.enter_context(server(folders[name])).port
            for name, server in SERVERS.items()
        }
        # The longer warm-up goes first, since a server closes a connection that idles.
        for name in reversed(SERVERS):
            client = stack.enter_context(closing(Connection(ports[name])))
            client.request("GET", "/_cluster/health/events?wait_for_status=green&timeout=60s")
            answers.append({k: client.request("POST", SEARCH, body) for k, body in bodies.items()})
            timers = {name: partial(_times, client, bodies)} | timers
            warm_up([timers[name]], list(bodies), 1 if run.limit else WARM_UP_SECONDS[name])
        for kind in bodies:
            theirs, ours = (_substance(answer[kind]) for answer in answers)
            if not _agree(ours, theirs):
                sys.exit(f"{kind}: shoal has {ours}, OpenSearch {theirs}")
        compare("Analytics over HTTP", timers, list(bodies), run.rounds)
    print(f"All answers agree. The heavy user has {events:,} events.\n")
