"""The official clients repeat a request on some statuses. None that may have had an effect gets
one of those."""

import itertools
import sys
from contextlib import closing

import elasticsearch
import elasticsearch.helpers
import opensearchpy
import opensearchpy.helpers
import pytest

import shoal
from bench.engines.cluster import Node
from shoal._actions.documents import write
from shoal._actions.search.contexts import scroll
from shoal._cluster.etcd.client import EtcdUnavailable
from shoal._coordinator.single_node import SingleNodeCoordinator
from tests.faulty_disk import FaultyDisk

CLIENTS = {elasticsearch: elasticsearch.Elasticsearch, opensearchpy: opensearchpy.OpenSearch}
FAILURES = (elasticsearch.ApiError, opensearchpy.TransportError)
FULL_DISK = shoal.Overloaded("the disk is full", type="cluster_block_exception")

pytestmark = pytest.mark.parametrize("library", CLIENTS, ids=lambda library: library.__name__)


@pytest.fixture
def client(library, shoal_server):
    with closing(CLIENTS[library](shoal_server)) as client:
        yield client


def fail_once(patch, owner, name, error, *, after_it=False):
    function, calls = getattr(owner, name), itertools.count()

    def failing(*arguments, **options):
        if next(calls):
            return function(*arguments, **options)
        if after_it:
            function(*arguments, **options)
        raise error

    patch.setattr(owner, name, failing)


def test_writes_whose_sync_fails(library, tmp_path):
    disk, data = FaultyDisk(tmp_path / "disk"), tmp_path / "data"
    server = Node([*disk.through, sys.executable, "-m", "shoal", "serve", data, "--port", 0], data)
    server.start()
    try:
        for index in ("single", "bulk", "copy", "source"):
            server.db[index].put({"n": 0}, id=index, refresh=True)
        with closing(CLIENTS[library](server.url)) as client, disk.failing():
            with pytest.raises(FAILURES, match="outcome_unknown_exception"):
                client.index(index="single", body={"n": 1})

            repeating = {"max_retries": 2, "initial_backoff": 0, "raise_on_error": False}
            if library is elasticsearch:
                repeating["retry_on_status"] = (429, 502, 503, 504)
            actions = [{"_index": "bulk", "n": 1}]
            [(_, item)] = library.helpers.streaming_bulk(client, actions, **repeating)
            assert item["index"]["error"]["type"] == "outcome_unknown_exception"
            assert item["index"]["status"] == 500

            with pytest.raises(FAILURES) as failure:
                client.reindex(body={"source": {"index": "source"}, "dest": {"index": "copy"}})
            assert failure.value.status_code == 500
    finally:
        server.stop()


def test_a_write_whose_refresh_fails(client, monkeypatch):
    fail_once(monkeypatch, write, "make_visible", FULL_DISK)
    with pytest.raises(FAILURES, match="was written, but the refresh failed"):
        client.index(index="i", body={}, refresh=True)
    client.indices.refresh(index="i")
    assert client.count(index="i")["count"] == 1


def test_an_update_by_query_that_fails_half_way(client, monkeypatch):
    client.ingest.put_pipeline(
        id="p", body={"processors": [{"append": {"field": "a", "value": 1}}]}
    )
    for id in "12":
        client.index(index="i", id=id, body={"a": []}, refresh=True)
    fail_once(monkeypatch, scroll, "scroll", shoal.Unavailable("a copy has gone"))
    with pytest.raises(FAILURES, match="stopped after 1 documents"):
        client.update_by_query(index="i", pipeline="p", scroll_size=1)
    assert [client.get_source(index="i", id=id)["a"] for id in "12"] == [[1], []]


def test_a_rollover_whose_commit_is_not_confirmed(client, monkeypatch):
    client.indices.create(index="log-1", body={"aliases": {"log": {}}})
    silence = EtcdUnavailable("etcd does not answer")
    fail_once(monkeypatch, SingleNodeCoordinator, "update", silence, after_it=True)
    with pytest.raises(FAILURES, match="may have been rolled over"):
        client.indices.rollover(alias="log")
    assert list(client.indices.get_alias(name="log")) == ["log-000002"]
