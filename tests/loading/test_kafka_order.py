"""An older Kafka message never replaces a newer one, and a tombstone deletes its document."""

import json
import threading
import time
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import shoal
from shoal._actions.documents import fences
from shoal._actions.documents.load import Lines, Records
from shoal._loading.consuming import Consuming
from shoal._loading.readers.kafka import Topics
from shoal._loading.readers.kafka_clocks import Clocks
from tests.loading.looking import eventually
from tests.loading.mock_kafka import Kafka

QUICK = {"session.timeout.ms": "3000", "heartbeat.interval.ms": "200"}
SETS_ID = {"processors": [{"set": {"field": "_id", "value": "{{id}}"}}]}


@pytest.fixture
def kafka():
    with closing(Kafka()) as kafka:
        yield kafka


def consume(kafka, backend, group="g", index="t", keys=True, size=100, settings=None, **request):
    """Until the topic is read. The result has the counts, and the refusals as `reasons`."""
    reasons = []

    def note(refused):
        reasons.extend(refusal.error.reason for _, refusal in refused)

    with closing(Topics(kafka.brokers, ["events"], group, QUICK | (settings or {}))) as topics:
        lines = Lines(index, b"", **request)
        consuming = Consuming(backend, lines, None, topics, note, ids_from_keys=keys)
        consuming.run(size, 0.2, 0)
    consuming.reasons = reasons
    return consuming


def values(db, index="t"):
    db[index].refresh()
    return {hit.id: hit.source["v"] for hit in db[index].scan()}


class Watched:
    """A backend that calls `before` and `after` around each write."""

    def __init__(self, db, before=lambda: None, after=lambda: None):
        self._backend, self._before, self._after = db._backend, before, after

    def __getattr__(self, name):
        return getattr(self._backend, name)

    def load(self, request):
        self._before()
        loaded = self._backend.load(request)
        self._after()
        return loaded


def test_a_write_that_stalls_past_the_poll_interval_is_refused(kafka, db):
    """The index forgets a delete at once, so no version could stop the late write."""
    db.create_index("t", settings={"gc_deletes": "0s"})
    stalled, released = threading.Event(), threading.Event()
    backend = Watched(db, before=lambda: (stalled.set(), released.wait(120)))
    for key in ("changed", "deleted"):
        kafka.send({"v": "old"}, 0, key=key)
    options = {"settings": {"max.poll.interval.ms": "3000"}}
    first = threading.Thread(target=consume, args=(kafka, backend), kwargs=options)
    with ExitStack() as stack:
        first.start()
        stack.callback(first.join)
        stack.callback(released.set)
        assert stalled.wait(60)
        kafka.send({"v": "new"}, 0, key="changed")
        kafka.send(None, 0, key="deleted")
        eventually(lambda: consume(kafka, db._backend) and kafka.committed() == 4)
        assert values(db) == {"changed": "new"}
    assert values(db) == {"changed": "new"}


@pytest.mark.parametrize(
    "ids", [{}, {"keys": False, "id_fields": ("id",)}, {"keys": False, "pipeline": "sets-id"}]
)
def test_messages_that_are_read_again_never_take_a_document_back(kafka, db, ids):
    db.request("PUT", "/_ingest/pipeline/sets-id", SETS_ID)
    for v, timestamp in enumerate([5000, 9000, 1000, 1000]):
        kafka.send({"id": "a", "v": v}, 0, key="a", timestamp=timestamp)
    assert consume(kafka, db._backend, **ids).loaded == 4
    seen = []
    backend = Watched(db, after=lambda: seen.append(values(db)))
    again = consume(kafka, backend, group="again", size=1, **ids)
    assert seen == [{"a": 3}] * 4
    assert (again.superseded, again.loaded, again.refused) == (3, 1, 0)


def test_offsets_decide_in_a_partition_and_timestamps_between_partitions(kafka, db, caplog):
    caplog.set_level("INFO", "shoal.load")
    kafka.send({"v": "first"}, 0, key="same", timestamp=9000)
    kafka.send({"v": "newer"}, 0, key="overtaken", timestamp=9000)
    kafka.send({"v": "far ahead"}, 2, key="moved", timestamp=2**42)
    consume(kafka, db._backend)
    kafka.send({"v": "second"}, 0, key="same", timestamp=1000)
    kafka.send({"v": "older"}, 1, key="overtaken", timestamp=8000)
    kafka.send({"v": "now"}, 3, key="moved")
    assert consume(kafka, db._backend).superseded == 1
    assert values(db) == {"same": "second", "overtaken": "newer", "moved": "now"}
    assert "events, partition 1, offset 0: skipped" in caplog.text


def test_a_recreated_topic_replaces_what_the_old_one_and_other_writers_left(kafka, db):
    for v in range(5):
        kafka.send({"v": v}, 0, key="from the old topic")
    consume(kafka, db._backend)
    for v in range(5):
        db["t"].put({"v": v}, id="from the old topic")
        db["t"].put({"v": v}, id="plain")
    versions = {"seconds": int(time.time()), "nanoseconds": time.time_ns(), "huge": 2**62}
    for id, version in versions.items():
        external = {"version": version, "version_type": "external"}
        db.request("PUT", f"/t/_doc/{id}", {"v": 0}, params=external)
    with closing(Kafka()) as recreated:
        for id in values(db):
            recreated.send({"v": 99}, 0, key=id)
        assert consume(recreated, db._backend).loaded == 5
    assert set(values(db).values()) == {99}


def test_a_tombstone_reaches_every_index_of_a_dated_name(kafka, db):
    db["t-archive"].put({"v": 0}, id="a")
    db["t-2024-12"].put({"v": 0}, id="a")
    kafka.send({"v": 1, "at": "2025-01-01"}, 0, key="b")
    kafka.send({"v": 2, "at": "2025-02-01"}, 0, key="c")
    for key in "abc":
        kafka.send(None, 0, key=key)
    kafka.send({"v": 3, "at": "2025-02-01"}, 0, key="c")
    kafka.send({"v": 4}, 0, key="undated")
    done = consume(kafka, db._backend, index="t-{at:%Y-%m}")
    assert (values(db, "t-2*"), values(db, "t-archive")) == ({"c": 3}, {"a": 0})
    assert (done.loaded, done.deleted, done.refused) == (3, 3, 1)


def test_create_keeps_the_first_document_until_its_tombstone(kafka, db):
    for value in [{"v": 1}, {"v": 2}, None, {"v": 3}]:
        kafka.send(value, 0, key="a")
    done = consume(kafka, db._backend, op="create")
    assert (values(db), done.superseded) == ({"a": 3}, 0)
    assert ["exists already" in reason for reason in done.reasons] == [True]


def test_the_command_takes_ids_from_keys(kafka, start, db, tmp_path):
    messages = [("kept", {"v": 1, "_id": "other"}), ("gone", {"v": 2}), ("gone", None)]
    messages += [("never there", None), (None, {"v": 3}), (b"\xff", None), ("kept", b"")]
    for key, value in [*messages, ("k" * 600, {"v": 4})]:
        kafka.send(value, 0, key=key)
    options = ["--id-from-key", "--rejects", "bad.jsonl", "--until-idle", 0]
    assert start("consume", "data", "t", *kafka.options, *options).communicate(None, 120)[0] == (
        "Loaded 2 documents into t, deleted 1, and refused 4. Found no document for 1 tombstone.\n"
    )
    rejects = map(json.loads, (tmp_path / "bad.jsonl").read_text().splitlines())
    assert ([reject["offset"] for reject in rejects], values(db)) == ([4, 5, 6, 7], {"kept": 1})


def claimed(db, *names):
    epoch = db.request("POST", "/_shoal/fences", {"names": names})["epoch"]
    return Lines(
        "t", b'{"v": 1}', records=Records(fences.Fence(list(names), epoch), [1], ["a"], [])
    )


def test_a_fence_outlives_the_process(tmp_path):
    with shoal.open(tmp_path / "fenced") as db:
        earlier, later = claimed(db, "p0", "p1"), claimed(db, "p1")
    with shoal.open(tmp_path / "fenced") as db:
        with pytest.raises(shoal.Unavailable, match=r"another consumer has claimed \[p1\]"):
            db._backend.load(earlier)
        assert db._backend.load(later).count == 1
        with pytest.raises(shoal.BadRequest, match="lacks its time"):
            db._backend.load(replace(later, data=b"{}\n{}"))


def test_the_oldest_claims_are_dropped_and_their_writes_refused(db, monkeypatch):
    monkeypatch.setattr(fences, "MAX_FENCES", 2)
    oldest, kept, _ = (claimed(db, name) for name in "abc")
    with pytest.raises(shoal.Unavailable):
        db._backend.load(oldest)
    assert db._backend.load(kept).count == 1


@given(st.lists(st.integers(1, 5), min_size=2), st.data())
def test_times_rise_and_do_not_depend_on_where_a_consumer_restarts(timestamps, data):
    place, cut = ("events", 0), data.draw(st.integers(1, len(timestamps) - 1))

    def run(saved, part):
        clocks = Clocks()
        clocks.recall(place, saved)
        times = clocks.times((place, timestamp) for timestamp in part)
        clocks.advance([place])
        return times, clocks.saved(place)

    whole, _ = run(None, timestamps)
    before, saved = run("someone else's", timestamps[:cut])
    assert before + run(saved, timestamps[cut:])[0] == whole == sorted(set(whole))
