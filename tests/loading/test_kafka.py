"""Real consumers, over real connections to the cluster that is built into librdkafka."""

import json
import signal
import socket
import time
from contextlib import closing

import pytest

import shoal
from shoal._loading.readers import kafka as reader
from shoal._loading.readers.kafka import Topics
from tests.loading.looking import eventually
from tests.loading.mock_kafka import BROKERS, Kafka


@pytest.fixture
def kafka():
    with closing(Kafka()) as kafka:
        yield kafka


def count(db):
    db["*"].refresh()
    return db["*"].count()


def test_bad_messages_do_not_block_a_partition(kafka, start, tmp_path):
    for value in [b"{oops", None, b'{"n": 1}', b'{"n": 1, "at": "2025-01-01", "\xff": 1}']:
        kafka.send(value, 2)
    kafka.send_events(range(1, 100))
    kafka.send('\ufeff{"n": 0, "at": "2025-01-01"}', 0)
    options = ["--id-field", "n", "--rejects", "bad.jsonl", "--until-idle", 2, "--batch-size", 30]
    consumer = start("consume", "data", "t-{at:%m}", *kafka.options, *options)
    assert (
        "Loaded 100 documents into t-{at:%m}, and refused 4" in consumer.communicate(None, 120)[0]
    )
    rejects = map(json.loads, (tmp_path / "bad.jsonl").read_text().splitlines())
    assert [(reject["partition"], reject["offset"]) for reject in rejects] == [
        (2, n) for n in range(4)
    ]
    assert kafka.committed() == 104
    with shoal.open(tmp_path / "data") as db:
        assert (db["t-01"].count(), db["t-02"].count()) == (50, 50)


def test_a_consumer_killed_in_a_batch_loses_and_doubles_nothing(kafka, start, db, tmp_path):
    """The batch is half written, and stuck: its second index refuses writes as a full disk does."""
    db.create_index("t-02", settings={"blocks.read_only_allow_delete": True})
    kafka.send_events(range(200))
    command = ["consume", "data", "t-{at:%m}", *kafka.options, "--id-field", "n"]
    first = start(*command, "--batch-size", 200, "--batch-seconds", 60)
    eventually(lambda: count(db) == 100)
    first.kill()
    assert kafka.committed() == 0

    db.request("PUT", "/t-02/_settings", {"blocks.read_only_allow_delete": None})
    second = start(*command)
    eventually(lambda: kafka.committed() == 200)
    second.send_signal(signal.SIGTERM)
    assert (second.wait(60), count(db)) == (0, 200)


def test_a_lost_broker_is_survived(kafka, start, db):
    kafka.send_events(range(100))
    consumer = start("consume", "data", "t", *kafka.options, "--id-field", "n")
    eventually(lambda: kafka.committed() == 100)
    kafka.take_down(1)
    kafka.lead_from(2)
    kafka.send_events(range(100, 200))
    eventually(lambda: kafka.committed() == 200)
    assert (count(db), consumer.poll()) == (200, None)


def test_a_restarting_server_and_a_rebalance_are_survived(kafka, start):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def serve():
        server = start("serve", "data", "--port", port)
        assert url in server.stdout.readline()
        return server

    server, command = serve(), ["consume", url, "t", *kafka.options, "--id-field", "n"]
    first = start(*command)
    kafka.send_events(range(100))
    eventually(lambda: kafka.committed() == 100)
    server.kill()
    server.wait()
    kafka.send_events(range(100, 200))
    assert "trying again" in first.stderr.readline()
    assert kafka.committed() == 100

    serve()
    second = start(*command, "--until-idle", 0)
    # It has been given a share when it finds itself idle, and then it leaves the group again.
    kafka.send_events(range(200, 300))
    assert second.wait(120) == 0
    kafka.send_events(range(300, 400))
    eventually(lambda: kafka.committed() == 400)
    with shoal.connect(url) as db:
        assert (count(db), first.poll()) == (400, None)


def join(kafka, **settings):
    quick = {"session.timeout.ms": "3000", "heartbeat.interval.ms": "200"}
    return closing(Topics(kafka.brokers, ["events"], "g", quick | settings))


def gathered(*members):
    for member in members:
        member.gather(1000, 0.1, lambda: False)
    return sorted(
        json.loads(message.value)["n"] for member in members for message in member.pending
    )


def test_partitions_that_are_taken_during_a_wait_are_read_when_they_return(kafka):
    kafka.send_events(range(8))
    with join(kafka) as first:
        eventually(lambda: len(gathered(first)) == 8)
        with join(kafka) as second:
            first.wait(60, lambda: not first.pending)
            eventually(lambda: gathered(first, second) == list(range(8)))


def test_a_group_that_began_at_the_end_reads_its_first_batch_again(kafka):
    def send_and_read():
        kafka.send_events([0])
        return gathered(first)

    with join(kafka, **{"auto.offset.reset": "latest"}) as first:
        eventually(send_and_read)
        unwritten = set(first.pending)
    with join(kafka, **{"auto.offset.reset": "latest"}) as second:
        eventually(lambda: gathered(second) and unwritten <= set(second.pending))


@pytest.mark.parametrize("had_joined", [True, False])
def test_a_consumer_without_brokers_is_not_idle(kafka, monkeypatch, caplog, had_joined):
    monkeypatch.setattr(reader, "REQUEST_SECONDS", 0.5)

    def take_all_down():
        for broker in range(BROKERS):
            kafka.take_down(1 + broker)

    def is_idle():
        return not gathered(member) and member.has_been_idle(0)

    if not had_joined:
        take_all_down()
    with join(kafka) as member:
        if had_joined:
            eventually(is_idle)
            take_all_down()
        monkeypatch.setattr(reader, "SILENT_SECONDS", 1)
        with pytest.raises(shoal.Unavailable, match="have not answered"):
            eventually(is_idle)
    assert len(caplog.records) < 50


def test_a_consumer_with_unread_messages_is_not_idle(kafka):
    with join(kafka) as member:
        eventually(lambda: not gathered(member) and member.has_been_idle(0))
        kafka.send_events([0])
        time.sleep(0.6)
        assert not member.has_been_idle(0)


def test_each_target_has_a_group_of_its_own(kafka, start):
    kafka.send_events(range(40))
    command = ["t", *kafka.ungrouped, "--until-idle", 0]
    for consumer in [start("consume", target, *command) for target in ("a", "b")]:
        assert "Loaded 40 documents" in consumer.communicate(None, 120)[0]


def test_the_default_group_carries_on_from_that_of_the_first_release(kafka, start, db):
    """An empty target cannot have been that group's, so it reads everything."""
    kafka.send_events(range(40))
    db["t"].bulk([{"n": n} for n in range(0, 28, 4)], refresh=True)
    kafka.commit("shoal-t", 0, 7)
    command = ["t", *kafka.ungrouped, "--until-idle", 0]
    old, new = (start("consume", target, *command) for target in ("data", "empty"))
    assert "Loaded 33 documents" in old.communicate(None, 120)[0]
    assert "Loaded 40 documents" in new.communicate(None, 120)[0]
    assert count(db) == 40


@pytest.mark.parametrize("setting", ["enable.auto.commit=true", "no.such=1", "sasl.password"])
def test_a_wrong_setting_is_named(kafka, start, tmp_path, setting):
    consumer = start("consume", "data", "t", *kafka.options, "-X", setting)
    (line,) = consumer.communicate(None, 60)[1].splitlines()
    assert (setting.partition("=")[0] if "=" in setting else "KEY=VALUE") in line
    assert consumer.returncode == 1 and not (tmp_path / "data").exists()
