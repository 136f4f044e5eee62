"""A read that is stopped on its coordinator ends on every node."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.load import heavy
from tests.load.heavy import PATIENCE, SEARCH, SEARCHES, error_of, reads, until
from tests.load.test_stopping import CANCELLED, READS, TIMED_OUT, post


@pytest.fixture(scope="module")
def db(cluster):
    heavy.fill(cluster["n1"].db, number_of_shards=3, number_of_replicas=0)
    return cluster["n1"].db


def with_children(db):
    """The id of the only read, once both other nodes work for it."""
    tasks = reads(db)
    parents = [task.get("parent_task_id") for task in tasks.values()]
    return next((id for id in tasks if parents.count(id) == 2), None)


@pytest.mark.parametrize("name", ["search", "scan", "values", "sql"])
def test_a_cancellation_through_any_node_reaches_all(cluster, db, name):
    with ThreadPoolExecutor() as pool:
        read = pool.submit(READS[name], db)
        cluster["n2"].request("POST", f"/_tasks/{until(lambda: with_children(db))}/_cancel")
        assert error_of(read) == CANCELLED
    until(lambda: not reads(db))


@pytest.mark.parametrize("stage", SEARCHES)
def test_a_timeout_holds_on_every_node(db, stage):
    with ThreadPoolExecutor() as pool:
        body = SEARCHES[stage] | {"timeout": "100ms"}
        answer = pool.submit(db.request, "POST", "/heavy/_search", body).result(PATIENCE)
    assert (answer["timed_out"], answer["_shards"]["failed"]) == (True, 0)


def test_a_statement_that_times_out_is_an_error(db):
    body = {"query": heavy.SQL[0], "params": heavy.SQL[1], "request_timeout": "100ms"}
    with ThreadPoolExecutor() as pool:
        assert error_of(pool.submit(db.request, "POST", "/_sql", body)) == TIMED_OUT


def test_the_nodes_stop_when_the_client_leaves_or_the_coordinator_dies(cluster, db):
    with post(cluster["n3"].url, "/heavy/_search", SEARCH):
        until(lambda: with_children(db))
    until(lambda: not reads(db))
    with post(cluster["n3"].url, "/heavy/_search", SEARCH):
        until(lambda: with_children(db))
        cluster["n3"].stop()
    until(lambda: not reads(db))
