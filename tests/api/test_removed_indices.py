"""Reading a pattern or an alias while some of its indices come and go."""

import pytest

import shoal
from shoal._node.node import Node
from tests.api import retention


@pytest.fixture
def logs(local_db):
    retention.prepare(local_db)
    retention.add(local_db, "logs-1")
    return local_db


def interrupt(monkeypatch, db, calls, *request):
    """Makes the request once that many calls have looked for an index on the node."""
    left = [calls]

    def index(node, uuid, find=Node.index):
        found = find(node, uuid)
        left[0] -= 1
        if left[0] == 0:
            db.request(*request)
        return found

    monkeypatch.setattr(Node, "index", index)
    return lambda: left[0] <= 0


@pytest.mark.parametrize("removal", [("DELETE", "/logs-1"), ("POST", "/logs-1/_close")])
def test_an_index_may_go_at_any_step_of_a_read(logs, monkeypatch, removal):
    logs.request("DELETE", "/logs-1")
    for name, is_right in retention.reads(logs).items():
        for calls in (1, 2):
            retention.add(logs, "logs-1")
            if removal[0] == "POST":
                logs.request("DELETE", "/logs-1/_alias/logs")
            with monkeypatch.context() as patch:
                was_interrupted = interrupt(patch, logs, calls, *removal)
                assert is_right(), name
                assert was_interrupted(), name
            logs.request("DELETE", "/logs-1?ignore_unavailable")


def test_health_stays_as_it_was(logs, monkeypatch):
    was_interrupted = interrupt(monkeypatch, logs, 1, "DELETE", "/logs-1")
    assert logs.health()["status"] == "yellow" and was_interrupted()


def test_an_index_that_is_named_is_missed(logs, monkeypatch):
    interrupt(monkeypatch, logs, 1, "DELETE", "/logs-1")
    with pytest.raises(shoal.IndexNotFound, match="logs-1"):
        logs.request("GET", "/logs-1,logs-kept/_search")


def test_a_scroll_lasts_until_its_last_index_goes(logs):
    whole, cut = (logs["logs-*"].scan(size=2) for _ in range(2))
    next(whole), next(cut)
    logs.request("DELETE", "/logs-1")
    assert len(list(whole)) == retention.KEPT + 4 - 1
    logs.request("DELETE", "/logs-kept")
    with pytest.raises(shoal.NotFound):
        list(cut)


def test_reads_beside_retention(local_db):
    retention.read_during_retention([local_db] * 2, local_db, days=10)
