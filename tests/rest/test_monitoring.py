"""`_cat`, `_nodes`, `/metrics` and the log of slow queries."""

import logging
import re

import pytest

import shoal
from shoal._coordinator import fan_out
from shoal._coordinator.transport import DirectTransport


@pytest.fixture
def filled(db):
    db.create_index("books", settings={"number_of_replicas": 0}, aliases={"shelf": {}})
    db.create_index("films", settings={"number_of_shards": 2})
    db["books"].bulk([{"n": n} for n in range(12)], refresh=True)
    db.request("PUT", "/_index_template/logs", {"index_patterns": "logs-*", "priority": 3})
    return db


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("indices?h=index,health,dc&v", "index health dc\nbooks green  12\nfilms yellow  0\n"),
        ("indices?h=i&s=docs.count", "films\nbooks\n"),
        ("indices?h=i&s=status,i:desc", "films\nbooks\n"),
        ("indices?h=i,merges.*&health=green", "books 0 0\n"),
        ("indices/b*?h=store.size&bytes=gb", "0\n"),
        (
            "shards/films?h=s,p,st&s=s:desc,p",
            "1 p STARTED\n1 r UNASSIGNED\n0 p STARTED\n0 r UNASSIGNED\n",
        ),
        ("segments?h=index,docs.count", "books 12\n"),
        ("aliases", "shelf books - - - -\n"),
        ("count/shelf?h=count", "12\n"),
        ("health?ts=false", "shoal yellow 1 1 3 3 0 0 2 0 0 - 60.0%\n"),
        ("nodes?h=master,role", "* dim\n"),
        ("templates?h=n,t,o", "logs [logs-*] 3\n"),
    ],
)
def test_cat(filled, path, text):
    assert filled.request("GET", f"/_cat/{path}") == text


def test_every_listed_table_has_help_and_json(filled):
    for path in filled.request("GET", "/_cat").split():
        columns = {line.split()[0] for line in filled.request("GET", f"{path}?help").splitlines()}
        assert filled.request("GET", f"{path}?format=json&h=*")[0].keys() == columns


@pytest.mark.parametrize("query", ["h=colour", "s=colour", "bytes=bits", "health=blue"])
def test_cat_refuses_what_it_lacks(filled, query):
    with pytest.raises(shoal.BadRequest, match=query.partition("=")[2]):
        filled.request("GET", f"/_cat/indices?{query}")


def test_nodes(filled):
    (node,) = filled.request("GET", "/_nodes/_local/stats/indices,fs")["nodes"].values()
    assert node["indices"]["docs"]["count"] == 12
    assert "process" not in node
    assert filled.request("GET", "/_nodes/elsewhere")["nodes"] == {}
    assert filled.request("GET", "/")["name"] == node["name"]


def test_metrics(filled):
    def samples():
        lines = filled.request("GET", "/metrics").splitlines()
        pattern = re.compile(r'(\w+(?:\{\w+="[^"]*"(?:,\w+="[^"]*")*\})?) (\S+)')
        matches = (pattern.fullmatch(line) for line in lines if not line.startswith("# "))
        return {match[1]: float(match[2]) for match in matches}

    missed = 'shoal_requests_total{route="documents.get",status="404"}'
    before = samples().get(missed, 0)
    filled.request("GET", "/books/_doc/none")
    after = samples()
    assert after[missed] == before + 1
    assert after['shoal_index_documents{index="books"}'] == 12
    assert after['shoal_cluster_health{status="yellow"}'] == 1
    duration = 'shoal_request_duration_seconds_%s{route="documents.get"%s}'
    assert after[duration % ("bucket", ',le="+Inf"')] == after[duration % ("count", "")]


def test_slow_queries_are_logged(filled, caplog):
    caplog.set_level(logging.DEBUG, "shoal.slowlog")
    filled["books"].search("n:3")
    assert not caplog.records
    thresholds = {"query.warn": "1h", "query.info": "0ms", "query.debug": "0ms"}
    filled.request("PUT", "/books/_settings", {"search.slowlog.threshold": thresholds})
    filled["shelf"].search("n:4")
    filled.request("GET", "/_search?q=n:5")
    filled["films"].search("n:6")
    assert [record.levelname for record in caplog.records] == ["INFO", "INFO"]
    assert re.search(r"\[books\] took [\d.]+ ms: .*n:4", caplog.messages[0])


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("hot_threads", "hot_threads"),
        ("_local/hot_threads", "hot_threads"),
        ("usage", "usage"),
        ("shutdown", "shutdown"),
        ("reload_secure_settings", "reload_secure_settings"),
        ("jvm", "jvm"),
        ("os,thread_pool", "thread_pool"),
    ],
)
def test_what_nodes_lack_is_refused_and_not_taken_for_a_node(db, path, named):
    with pytest.raises(shoal.BadRequest, match=rf"\[{named}\]"):
        db.request("GET", f"/_nodes/{path}")


@pytest.mark.parametrize(("nodes", "count"), [("_all,data:false", 0), ("data:false,_local", 1)])
def test_a_role_can_take_nodes_out_of_a_selection(db, nodes, count):
    assert len(db.request("GET", f"/_nodes/{nodes}")["nodes"]) == count


@pytest.mark.parametrize("path", ["/_cat/indices", "/_cat/shards", "/_stats/docs", "/_segments"])
def test_a_listing_asks_about_many_copies_in_one_call(local_db, monkeypatch, path):
    for n in range(8):
        index = local_db.create_index(f"i{n}", settings={"number_of_shards": 1 + n % 3})
        index.bulk([{"n": n}] * n, refresh=True)
    local_db.request("POST", "/i3/_close")
    local_db.request("POST", "/_flush")
    calls, call = [], DirectTransport.call
    monkeypatch.setattr(DirectTransport, "call", lambda *a: calls.append(a) or call(*a))
    together = local_db.request("GET", path)
    assert len(calls) == 1
    monkeypatch.setattr(fan_out, "_COPIES_PER_CALL", 1)
    assert local_db.request("GET", path) == together
    assert len(calls) == 1 + 14
