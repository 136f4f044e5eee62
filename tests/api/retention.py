"""Reads of a pattern, and a thread that creates, closes and deletes the indices that it matches."""

import threading
from concurrent.futures import ThreadPoolExecutor

KEPT = 12
KEPT_ONLY = {"query": {"term": {"kept": True}}}


def prepare(db):
    kept = db.create_index("logs-kept", settings={"number_of_shards": 2}, aliases={"logs": {}})
    kept.bulk(({"n": n, "kept": True} for n in range(KEPT)), refresh=True)


def add(db, name):
    index = db.create_index(name, settings={"number_of_shards": 2}, aliases={"logs": {}})
    index.bulk([{"n": 100, "kept": False}] * 4, refresh=True)


def whole(answer):
    assert answer["_shards"]["failed"] == 0, answer["_shards"]
    return answer


def reads(db):
    """Each says whether it got the right answer."""
    logs, ask = db["logs-*"], db.request
    groups = 'SELECT n, COUNT(*) FROM "logs-*" WHERE kept GROUP BY n'

    def msearch():
        [answer] = ask("POST", "/_msearch", [{"index": "logs-*"}, KEPT_ONLY])["responses"]
        return whole(answer)["hits"]["total"]["value"] == KEPT

    def point_in_time():
        pit = {"id": whole(ask("POST", "/logs-*/_pit?keep_alive=1m"))["id"]}
        found = whole(ask("POST", "/_search", {"pit": pit, **KEPT_ONLY}))
        return ask("DELETE", "/_pit", pit) and found["hits"]["total"]["value"] == KEPT

    return {
        "search": lambda: (
            whole(ask("POST", "/logs-*/_search", KEPT_ONLY))["hits"]["total"]["value"] == KEPT
        ),
        "brief": lambda: logs.search("kept:true", source=False).total == KEPT,
        "count": lambda: whole(ask("POST", "/logs,logs-*/_count", KEPT_ONLY))["count"] == KEPT,
        "scan": lambda: len(list(logs.scan("kept:true", size=5))) == KEPT,
        "msearch": msearch,
        "point in time": point_in_time,
        "rows": lambda: len(db.sql('SELECT n FROM "logs-*" WHERE kept').rows) == KEPT,
        "groups": lambda: len(ask("POST", "/_sql", {"query": groups})["rows"]) == KEPT,
        "field_caps": lambda: "n" in ask("GET", "/logs-*/_field_caps?fields=*")["fields"],
        "validate": lambda: ask("GET", "/logs-*/_validate/query?q=kept:true")["valid"],
        "stats": lambda: all(
            i["total"] for i in whole(ask("GET", "/logs-*/_stats"))["indices"].values()
        ),
        "segments": lambda: whole(ask("GET", "/logs-*/_segments")),
        "refresh": lambda: whole(ask("POST", "/logs-*/_refresh")),
        "flush": lambda: whole(ask("POST", "/logs-*/_flush")),
        "force merge": lambda: whole(ask("POST", "/logs-*/_forcemerge?max_num_segments=1")),
        "_cat/indices": lambda: "logs-kept" in ask("GET", "/_cat/indices/logs-*"),
        "_cat/shards": lambda: "logs-kept" in ask("GET", "/_cat/shards"),
        "_cat/count": lambda: ask("GET", "/_cat/count/logs-*"),
        "node stats": lambda: ask("GET", "/_nodes/stats"),
        "metrics": lambda: ask("GET", "/_shoal/metrics"),
        "check": lambda: ask("POST", "/_shoal/check")["sound"],
    }


def read_during_retention(readers, writer, days):
    done = threading.Event()

    def read(db):
        for _ in range(5000):
            for name, is_right in reads(db).items():
                assert is_right(), name
            if done.is_set():
                break

    prepare(writer)
    with ThreadPoolExecutor() as pool:
        reading = [pool.submit(read, db) for db in readers]
        try:
            for name in (f"logs-{day}" for day in range(days)):
                add(writer, name)
                if name[-1] in "02468":
                    # An alias of a closed index is refused, as in Elasticsearch.
                    writer.request("DELETE", f"/{name}/_alias/logs")
                    writer.request("POST", f"/{name}/_close")
                    writer.request("POST", f"/{name}/_open")
                writer.request("DELETE", f"/{name}")
        finally:
            done.set()
    for each in reading:
        each.result()
