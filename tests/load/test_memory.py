"""Small requests that would each take gigabytes, against a server with a small memory budget."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import shoal
from shoal._core import memory
from shoal._loading import backoff
from shoal._node.memory import budget_for, usable
from tests.load.heavy import until
from tests.server.wire import dial, head, send

MB = 2**20
BUDGET = 64 * MB
# The allocator keeps freed pages for a while, and a vector that grows is briefly held twice.
MOST_GROWTH = 4 * BUDGET
REFUSED = (429, "circuit_breaking_exception")


def lines(*items):
    return b"".join(json.dumps(item).encode() + b"\n" for item in items)


def many(count, make):
    return {f"a{n}": make for n in range(count)}


def nested(depth, value):
    return [nested(depth - 1, value)] if depth else value


POINTS = [[n / 1000, 1] for n in range(10_000)]
BY_MINUTE = {"date_histogram": {"field": "at", "fixed_interval": "1m"}}
WIDE = ", ".join(f"CONCAT(k, '{'x' * 2000}{n}')" for n in range(100))
REPEATS = ", ".join(f"REPEAT('x', {900_000 + n})" for n in range(1000))
DOUBLED = ", ".join(f"a{n} + a{n} a{n + 1}" for n in range(16))
TEMPLATE = {"source": '{"stats": ["{{#n}}{{text}}{{/n}}"]}'}
HUNGRY = {
    "empty buckets times metrics": (
        "/small/_search",
        {"aggs": {"a": BY_MINUTE | {"aggs": many(100, {"extended_stats": {"field": "n"}})}}},
    ),
    "sketches in buckets": (
        "/small/_search",
        {
            "aggs": {
                "a": {
                    "terms": {"field": "n", "size": 5000},
                    "aggs": many(200, {"percentiles": {"field": "n"}}),
                }
            }
        },
    ),
    "meta in buckets": (
        "/small/_search",
        {
            "aggs": {
                "a": BY_MINUTE
                | {"aggs": {"m": {"max": {"field": "n"}, "meta": {"x": "x" * 20_000}}}}
            }
        },
    ),
    "top hits": ("/large/_search", {"size": 0, "aggs": many(300, {"top_hits": {}})}),
    "highlights": (
        "/large/_search?q=text:a",
        {
            "highlight": {
                "pre_tags": ["<" * 512],
                "post_tags": [">" * 512],
                "fields": {"text": {}},
                "number_of_fragments": 0,
            }
        },
    ),
    "explanations": (
        "/small/_search",
        {
            "size": 5000,
            "explain": True,
            "query": {"bool": {"should": [{"range": {"n": {"gt": -n}}} for n in range(1, 1000)]}},
        },
    ),
    "a multi-search": ("/large/_msearch", lines({}, {}) * 500),
    "templates": (
        "/small/_msearch/template",
        lines({}, TEMPLATE | {"params": {"n": [0] * 400, "text": "x" * 2000}}) * 500,
    ),
    "a multi-get": ("/large/_mget", {"ids": ["0"] * 2000}),
    "indentation": ("/deep/_search?pretty", {}),
    "a body of many values": ("/small/_search", {"stats": [[]] * 3_000_000}),
    "a bulk of many items": ("/small/_bulk", lines({"delete": {"_id": "x"}}) * 500_000),
    "rows of SQL": ("/_sql", {"query": f"SELECT {WIDE} FROM small", "fetch_size": 5000}),
    "constants of SQL": ("/_sql", {"query": f"SELECT {REPEATS}"}),
    "constants in a condition": ("/_sql", {"query": f"SELECT n FROM small WHERE k IN ({REPEATS})"}),
    "a constant in each row": ("/_sql", {"query": "SELECT REPEAT('x', 900000) FROM small"}),
    "a literal under an alias": ("/_sql", {"query": f"SELECT '{'x' * 200_000}' a{', a' * 4000}"}),
    "a parameter under an alias": (
        "/_sql",
        {"query": f"SELECT ? a{', a' * 1000}", "params": ["x" * MB]},
    ),
    "a long statement": ("/_sql", {"query": f"SELECT n{',n+1' * 120_000} FROM small"}),
    "aliases of aliases": ("/_sql", {"query": f"SELECT n a0, {DOUBLED}, a16 FROM small"}),
    "one column many times": ("/_sql", {"query": f"SELECT text{', text' * 500} FROM large"}),
    "distances to sort": (
        "/points/_search",
        {"sort": {"_geo_distance": {"g": POINTS, "mode": "median"}}},
    ),
    "groups of SQL": (
        "/_sql",
        {"query": f"SELECT {WIDE} FROM small GROUP BY k ORDER BY COUNT(*)", "fetch_size": 1},
    ),
}


class Server:
    def __init__(self, process):
        self.url = process.stdout.readline().split()[-1].decode()
        self._proc = Path(f"/proc/{process.pid}")

    def reserved(self):
        metrics = send(self.url, "GET", "/metrics").body
        return int(re.search(rb"^shoal_memory_reserved_bytes (\d+)", metrics, re.MULTILINE)[1])

    def peak(self, *, restart=False):
        if restart:
            (self._proc / "clear_refs").write_text("5")
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", (self._proc / "status").read_text())[1])

    def count(self):
        return send(self.url, "GET", "/small/_count").json["count"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("hungry")
    with shoal.open(path) as db:
        db.create_index("small", mappings={"properties": {"k": {"type": "keyword"}}})
        days = ("2025-01-01", "2025-02-11")
        db["small"].bulk({"n": n, "k": str(n), "at": days[n % 2]} for n in range(5000))
        db.create_index(
            "large", mappings={"dynamic": False, "properties": {"text": {"type": "text"}}}
        )
        db["large"].bulk(
            {"_id": str(n), "text": "a " * 100_000, "pad": "x" * 300_000} for n in range(10)
        )
        db.create_index("points", mappings={"properties": {"g": {"type": "geo_point"}}})
        db["points"].put({"g": POINTS})
        db.create_index("deep", mappings={"enabled": False})
        db["deep"].put({"values": nested(90, [0] * 1_000_000)})
    return path


@pytest.fixture(scope="module")
def running(folder):
    command = [sys.executable, "-m", "shoal", "serve", folder, "--port", "0"]
    environment = os.environ | {"SHOAL_MEMORY_BUDGET": f"{BUDGET}b"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        yield Server(process)
        process.kill()


@pytest.fixture
def server(running):
    """Fails the test if the server grew far past its budget, or still holds any of it."""
    before = running.peak(restart=True)
    yield running
    assert running.peak() - before < MOST_GROWTH
    until(lambda: running.reserved() == 0)
    assert running.count() == 5000


@pytest.mark.parametrize("name", HUNGRY)
def test_a_request_past_the_budget_is_refused(server, name):
    assert send(server.url, "POST", *HUNGRY[name]).fault == REFUSED


def test_rows_for_a_client_of_the_python_api_are_counted(server):
    with shoal.connect(server.url) as db, pytest.raises(shoal.Overloaded, match="ask for less"):
        db.sql(f"SELECT {WIDE} FROM small")


def test_answers_that_wait_for_their_clients_fill_the_budget_but_small_requests_go_on(server):
    with ExitStack() as clients:
        statuses = []
        for _ in range(40):
            client = clients.enter_context(dial(server.url, head("GET /large/_search")))
            statuses.append(client.recv(12)[-3:])
        assert {*statuses} == {b"200", b"429"}
        assert server.count() == 5000
        assert send(server.url, "PUT", "/other/_doc/1", {"n": 1}).status == 201


def test_bodies_count_as_they_arrive(server):
    begun = head("PUT /other/_doc/2", 40 * MB) + b" " * (30 * MB)
    with dial(server.url, begun):
        until(lambda: server.reserved() == 30 * MB)
        second = send(server.url, "POST", "/small/_count", b"{}" + b" " * (30 * MB))
        assert second.fault == (429, "es_rejected_execution_exception")
        assert server.count() == 5000


def test_updates_that_return_their_sources_are_refused_before_they_are_applied(server):
    send(server.url, "PUT", "/updated", {"mappings": {"enabled": False}})
    send(server.url, "PUT", "/updated/_doc/1", {"n": 0, "pad": "x" * MB})
    updates = b"".join(lines({"update": {"_id": "1"}}, {"doc": {"n": n}}) for n in range(1, 500))
    answer = send(server.url, "POST", "/updated/_bulk?_source&filter_path=**.status", updates).json
    statuses = [item["update"]["status"] for item in answer["items"]]
    assert {*statuses} == {200, 429}
    assert send(server.url, "GET", "/updated/_source/1").json["n"] == statuses.count(200)


def test_small_updates_of_a_large_document_do_not_pile_up(server):
    send(server.url, "PUT", "/piled", {"mappings": {"enabled": False}})
    send(server.url, "PUT", "/piled/_doc/1", {"n": 0, "pad": "x" * MB})
    updates = b"".join(lines({"update": {"_id": "1"}}, {"doc": {"n": n}}) for n in range(1, 400))
    assert not send(server.url, "POST", "/piled/_bulk", updates).json["errors"]


def test_open_scrolls_count_with_their_queries(server):
    body = {"query": {"terms": {"k": ["x" * 30_000] * 100}}}
    statuses = {
        send(server.url, "POST", "/small/_search?scroll=1m", body).status for _ in range(30)
    }
    send(server.url, "DELETE", "/_search/scroll/_all")
    assert statuses == {200, 429}


SPLIT = {"processors": [{"split": {"field": "t", "separator": ","}}]}


def test_a_load_refuses_only_the_document_that_outgrows_the_budget_in_a_pipeline(server):
    with shoal.connect(server.url) as db:
        db.request("PUT", "/_ingest/pipeline/split", SPLIT)
        processors = [{"gsub": {"field": "t", "pattern": "x", "replacement": "a," * 1000}}]
        processors.append({"pipeline": {"name": "split"}})
        db.request("PUT", "/_ingest/pipeline/grow", {"processors": processors})
        with pytest.raises(shoal.BulkError) as refused:
            db["grown"].bulk([{"t": "a"}, {"t": "x" * 1000}, {"t": "b"}], pipeline="grow")
        assert [(r.line, r.error.type) for r in refused.value.refusals] == [(2, REFUSED[1])]
        assert db["grown"].count() == 2


def test_a_load_through_a_pipeline_waits_for_memory_and_doubles_nothing(local_db, monkeypatch):
    local_db.request("PUT", "/_ingest/pipeline/split", SPLIT)
    with ThreadPoolExecutor() as pool, pool.submit(memory.Reservation).result() as others:

        def pauses():
            others.release()
            yield 0

        monkeypatch.setattr(backoff, "pauses", pauses)
        others.force(memory.limit() - MB)
        local_db["a"].bulk([{"t": "a"}] * 10 + [{"t": "a," * 50_000}], pipeline="split")
        assert memory.reserved() < MB, "the load never waited"
    assert local_db["a"].count() == 11


@pytest.mark.parametrize(
    ("cgroup", "files", "limit"),
    [
        ("0::/a/b", {"a/memory.max": 300 * MB, "a/b/memory.max": "max"}, 300 * MB),
        ("0::/elsewhere", {"memory.max": 200 * MB}, 200 * MB),
        ("5:cpu:/\n4:memory:/a", {"memory/a/memory.limit_in_bytes": 100 * MB}, 100 * MB),
    ],
)
def test_the_budget_follows_a_container(tmp_path, cgroup, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": cgroup}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable(tmp_path) == limit
    assert budget_for(limit) == limit // 4


def test_a_budget_that_is_no_size_is_refused(tmp_path):
    command = [sys.executable, "-m", "shoal", "serve", tmp_path, "--port", "0"]
    done = subprocess.run(
        command, env=os.environ | {"SHOAL_MEMORY_BUDGET": "much"}, capture_output=True, timeout=60
    )
    assert done.returncode != 0
    assert b"SHOAL_MEMORY_BUDGET is a size" in done.stderr
