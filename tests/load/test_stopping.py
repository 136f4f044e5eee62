"""A timeout, a cancellation, a closed connection, Ctrl-C and a shutdown each end a read."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal
from tests.load import heavy
from tests.load.heavy import PATIENCE, SEARCH, SEARCHES, error_of, reads, until
from tests.server.wire import dial

CANCELLED = (400, "task_cancelled_exception")
TIMED_OUT = (408, "timeout_exception")
READS = {
    "search": lambda db: db["heavy"].search(SEARCH["query"]),
    "no timeout": lambda db: db["heavy"].search(SEARCH["query"], timeout=None),
    "ids": lambda db: db["heavy"].search(SEARCH["query"], source=False),
    "count": lambda db: db["heavy"].count(SEARCH["query"]),
    "scan": lambda db: list(db["heavy"].scan(SEARCH["query"])),
    "many": lambda db: db["heavy"].search_many([SEARCH["query"]] * 3),
    "values": lambda db: db["heavy"].values("day", SEARCH["query"]),
    "sql": lambda db: db.sql(*heavy.SQL),
    "_count": lambda db: db.request("POST", "/heavy/_count", SEARCH),
    "_sql": lambda db: db.request("POST", "/_sql", {"query": heavy.SQL[0], "params": heavy.SQL[1]}),
    "scroll": lambda db: db.request("POST", "/heavy/_search?scroll=1m", SEARCH),
    "whole": lambda db: db.request(
        "POST", "/heavy/_search?allow_partial_search_results=false", SEARCH
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("heavy")
    with shoal.open(path) as db:
        heavy.fill(db)
    return path


@pytest.fixture
def server(folder):
    command = [sys.executable, "-m", "shoal", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        yield process, process.stdout.readline().split()[-1].decode()
        process.kill()


@pytest.mark.parametrize("stage", SEARCHES)
def test_a_timeout_ends_each_stage(db, pool, stage):
    body = SEARCHES[stage] | {"timeout": "100ms"}
    answer = pool.submit(db.request, "POST", "/heavy/_search", body).result(PATIENCE)
    assert answer["timed_out"]
    assert answer["_shards"]["failed"] == 0
    assert answer["hits"]["total"]["relation"] == "gte"
    assert ("aggregations" in answer) == ("aggs" in body)


@pytest.mark.parametrize("stage", SEARCHES)
def test_a_search_is_listed_and_cancelled_at_each_stage(db, pool, stage):
    search = pool.submit(db.request, "POST", "/heavy/_search", SEARCHES[stage])
    [(id, task)] = until(lambda: reads(db)).items()
    assert task["action"] == "indices:data/read/search"
    assert task["description"].startswith("indices[heavy], source[{")
    time.sleep(0.1)
    db.request("POST", f"/_tasks/{id}/_cancel?wait_for_completion")
    assert error_of(search) == CANCELLED
    assert not reads(db)


@pytest.mark.parametrize("name", [*READS, "_msearch"])
def test_each_kind_of_read_is_cancelled(db, pool, name):
    read = READS.get(name, lambda db: db.request("POST", "/heavy/_msearch", [{}, SEARCH] * 3))
    future = pool.submit(read, db)
    until(lambda: db.request("POST", "/_tasks/_cancel?actions=*/read/*")["nodes"])
    assert error_of(future) == CANCELLED


def test_matching_many_patterns_for_field_capabilities_is_cancelled(local_db):
    local_db["a"].put({f"f{n}": n for n in range(990)})
    body = {"fields": [f"*q{n}*" for n in range(100_000)]}
    with ThreadPoolExecutor() as pool:
        future = pool.submit(local_db.request, "POST", "/a/_field_caps", body)
        until(lambda: local_db.request("POST", "/_tasks/_cancel")["nodes"])
        assert error_of(future) == CANCELLED


def test_a_request_by_query_is_cancelled_within_its_search(db, pool):
    started = db.request("POST", "/heavy/_delete_by_query?wait_for_completion=false", SEARCH)
    time.sleep(0.1)
    db.request("POST", f"/_tasks/{started['task']}/_cancel")
    done = db.request("GET", f"/_tasks/{started['task']}?wait_for_completion&timeout={PATIENCE}s")
    assert (done["response"]["deleted"], done["response"]["canceled"]) == (0, "by user request")


def test_a_request_by_query_is_cancelled_within_its_pipeline(local_db):
    local_db["a"].bulk({"t": "ab" * 2000} for _ in range(1000))
    replace = {"gsub": {"field": "t", "pattern": "(a)(?=b)", "replacement": "$1"}}
    local_db.request("PUT", "/_ingest/pipeline/slow", {"processors": [replace] * 200})
    url = "/a/_update_by_query?pipeline=slow&wait_for_completion=false"
    task = f"/_tasks/{local_db.request('POST', url)['task']}"
    until(lambda: local_db.request("GET", task)["task"]["status"]["batches"])
    local_db.request("POST", f"{task}/_cancel?wait_for_completion")
    response = local_db.request("GET", task)["response"]
    assert (response["updated"], response["failures"]) == (0, [])


@pytest.fixture
def default_timeout(db):
    setting = "search.default_search_timeout"
    db.request("PUT", "/_cluster/settings", {"transient": {setting: "50ms"}})
    yield
    db.request("PUT", "/_cluster/settings", {"transient": {setting: None}})


@pytest.mark.parametrize("name", READS)
def test_an_answer_that_cannot_say_it_timed_out_is_an_error(db, pool, default_timeout, name):
    assert error_of(pool.submit(READS[name], db)) == TIMED_OUT


def test_a_search_has_the_default_timeout_unless_it_names_one(db, pool, default_timeout):
    assert pool.submit(db.request, "POST", "/heavy/_search", SEARCH).result(PATIENCE)["timed_out"]
    assert pool.submit(db["heavy"].search, **SEARCH, timeout="1ms").result(PATIENCE).timed_out
    unlimited = pool.submit(db["heavy"].search, **SEARCH, timeout="-1")
    until(lambda: any(task["running_time_in_nanos"] > 3e8 for task in reads(db).values()))
    db.request("POST", "/_tasks/_cancel")
    assert error_of(unlimited) == CANCELLED


def test_a_stopped_filter_is_not_cached_half_done(local_db):
    index = local_db["a"]
    index.bulk({"t": f"{n:05}"} for n in range(20_000))
    filter = heavy.any_of({"wildcard": {"t": f"*{n:02}"}} for n in range(50))
    for _ in range(6):
        index.search(filter=filter, timeout="1ms")
    assert index.count(filter=filter) == 10_000


@pytest.mark.parametrize("name", ["search", "many", "sql"])
def test_ctrl_c_ends_a_call_and_the_database_goes_on(db, name):
    def interrupt():
        until(lambda: reads(db))
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        READS[name](db)
    assert time.monotonic() - began < PATIENCE
    assert not reads(db)
    assert db["heavy"].count() == 300


def test_a_signal_handler_can_write_and_close_during_a_search(db):
    def handle(*_):
        db["notes"].put({"text": "stopping"}, id="1", refresh=True)
        assert db["notes"].count() == 1
        db.close()

    before = signal.signal(signal.SIGUSR1, handle)
    try:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGUSR1]).start()
        with pytest.raises(shoal.Unavailable, match="closed"):
            READS["search"](db)
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_another_process_takes_its_search_over_when_the_owner_closes(folder, db, pool):
    with shoal.open(folder) as other:
        search = pool.submit(other["heavy"].search, **SEARCH, timeout="1s")
        until(lambda: reads(db))
        db.close()
        assert search.result(PATIENCE).timed_out


def test_closing_a_handle_ends_its_search_in_the_owner(folder, db, pool):
    with shoal.open(folder) as other:
        search = pool.submit(READS["search"], other)
        until(lambda: reads(db))
    assert error_of(search) == (503, "node_closed_exception")
    until(lambda: not reads(db))


def post(url, path, body):
    data = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return dial(url, f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)


def test_a_search_ends_when_its_client_leaves_but_a_request_by_query_goes_on(server):
    _, url = server
    with shoal.connect(url) as db:
        with post(url, "/heavy/_search", SEARCH), post(url, "/heavy/_update_by_query", SEARCH):
            until(lambda: reads(db) and db.request("GET", "/_tasks?actions=*byquery")["nodes"])
        until(lambda: not reads(db))
        [node] = db.request("GET", "/_tasks")["nodes"].values()
        assert [task["cancelled"] for task in node["tasks"].values()] == [False]


def test_a_server_that_passes_a_search_to_the_owner_passes_on_that_its_client_left(db, server):
    with post(server[1], "/heavy/_search", SEARCH):
        until(lambda: reads(db))
    until(lambda: not reads(db))


def test_a_shutdown_does_not_wait_for_a_search(server):
    process, url = server
    with shoal.connect(url) as db, post(url, "/heavy/_search", SEARCH) as client:
        until(lambda: reads(db))
        process.terminate()
        assert process.wait(PATIENCE) == 0
        assert client.recv(12) == b"HTTP/1.1 503"
