"""The log of the state and its upkeep, on a real etcd with no nodes."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

import shoal
from bench.engines.cluster import Etcd, until
from shoal._cluster.etcd import client, log
from shoal._cluster.etcd.store import EtcdStateStore
from shoal._cluster.etcd.upkeep import Upkeep
from shoal._state.local_store import LocalStateStore

PREFIX = "/shoal/test/"
QUOTA = 8 << 20


class Peer:
    """What a node has of etcd."""

    def __init__(self, etcd, file):
        LocalStateStore.create(file, file.name)
        self.etcd = etcd
        self.log = log.StateLog(etcd, PREFIX)
        self.store = EtcdStateStore(self.log, LocalStateStore(file))
        self.upkeep = Upkeep(etcd, PREFIX, self.store)

    @property
    def state(self):
        self.store.catch_up()
        return self.store.latest[0]

    def snapshot(self):
        self.store.catch_up()
        self.log.snapshot(*self.store.latest)

    def keys(self, folder):
        return self.etcd.get(f"{PREFIX}{folder}/", f"{PREFIX}{folder}0").kvs


@pytest.fixture
def peer(needs_etcd, tmp_path):
    server, names = Etcd(tmp_path), itertools.count()
    server.members[0].command += ["--quota-backend-bytes", str(QUOTA)]
    with ExitStack() as stack:
        stack.callback(server.stop)
        server.start()

        def peer(*, joined=True):
            etcd = stack.enter_context(closing(client.Etcd(client.EtcdOptions(server.urls))))
            made = Peer(etcd, tmp_path / f"state{next(names)}")
            if joined:
                made.store.join()
            return made

        yield peer


def count(state):
    return state.with_entry("scripts", str(len(state.scripts)), {})


def noise(name, size):
    """A change that takes a little over `size` bytes in etcd."""
    text = random.Random(f"{name} {next(_seeds)}").randbytes(size).hex()
    return lambda state: state.with_entry("scripts", name, {"source": text})


_seeds = itertools.count()


def intercept(etcd, method, before):
    """Has `before` called with the arguments of each call."""
    original = getattr(etcd, method)

    def call(*arguments, **options):
        before(*arguments, **options)
        return original(*arguments, **options)

    setattr(etcd, method, call)


def test_a_state_larger_than_a_request_is_changed_and_snapshotted(peer):
    writer = peer()
    writer.store.update(noise("large", 1_600_000))
    assert peer().state == writer.state
    writer.snapshot()
    assert (len(writer.keys("log")), len(writer.keys("parts"))) == (1, 0)
    assert peer().state == writer.state


def test_a_node_starts_on_a_long_log_though_every_fourth_read_fails(peer, monkeypatch):
    monkeypatch.setattr(log, "_PART_BYTES", 2000)
    writer, reader, calls = peer(), peer(joined=False), itertools.count()
    writer.store.update(noise("large", 9000))
    writer.snapshot()
    for n in range(20):
        writer.store.update(noise(str(n), 300))

    def fail_often(key, end="", *, limit=0, size=0):
        assert limit or not end
        if next(calls) % 4 == 3:
            raise client.EtcdUnavailable("etcd does not answer")

    monkeypatch.setattr("shoal._cluster.etcd.store._RETRY_SECONDS", 0)
    intercept(reader.etcd, "get", fail_often)
    reader.store.join()
    assert reader.store.latest == writer.store.latest


@pytest.mark.parametrize("moment", range(1, 7))
def test_a_reader_goes_on_past_a_snapshot_and_a_compaction(peer, monkeypatch, moment):
    monkeypatch.setattr(log, "_PART_BYTES", 2000)
    monkeypatch.setattr(log, "_FIRST_PAGE_ENTRIES", 2)
    writer, reader, calls = peer(), peer(joined=False), itertools.count()
    writer.store.update(noise("large", 3000))
    writer.snapshot()
    for _ in range(6):
        writer.store.update(count)

    def overtake(*arguments, **options):
        if next(calls) == moment:
            writer.store.update(count)
            writer.snapshot()
            writer.etcd.compact(writer.etcd.get(PREFIX).header.revision)

    intercept(reader.etcd, "get", overtake)
    reader.store.join()
    assert len(reader.state.scripts) == 8


@pytest.mark.parametrize("moment", range(5))
@pytest.mark.parametrize("rival_finishes", [True, False])
def test_rival_snapshots_leave_a_whole_state(peer, monkeypatch, moment, rival_finishes):
    monkeypatch.setattr(log, "_PART_BYTES", 2000)
    writer, rival, calls, rival_calls = peer(), peer(), itertools.count(), itertools.count()
    writer.store.update(noise("large", 4000))

    def crash(*arguments):
        if not rival_finishes and next(rival_calls) == 2:
            raise InterruptedError

    def overtake(*arguments):
        if next(calls) == moment:
            with pytest.raises(InterruptedError) if not rival_finishes else ExitStack():
                rival.snapshot()

    intercept(rival.etcd, "transact", crash)
    intercept(writer.etcd, "transact", overtake)
    writer.snapshot()
    assert next(calls) > moment
    assert peer().state == writer.state
    writer.store.update(count)
    writer.snapshot()
    assert len(writer.keys("snapshots")) == 3


def test_the_parts_of_a_change_that_lost_are_deleted(peer, monkeypatch):
    monkeypatch.setattr(log, "_PART_BYTES", 2000)
    writer, rival, calls = peer(), peer(), itertools.count()
    intercept(writer.etcd, "transact", lambda *_: next(calls) == 2 and rival.store.update(count))
    assert len(writer.store.update(noise("large", 4000)).scripts) == 2
    assert len(writer.keys("parts")) == 3


def test_a_change_that_a_snapshot_overtakes_is_made_once(peer):
    writer, rival = peer(), peer()
    send = writer.log.send

    def send_and_fall_behind(proposal):
        won = send(proposal)
        rival.store.update(count)
        rival.snapshot()
        return won

    writer.log.send = send_and_fall_behind
    assert len(writer.store.update(count).scripts) == 2


def test_changes_that_queue_share_a_commit_but_not_a_refusal(peer):
    writer, go = peer(), threading.Event()
    before = writer.state

    def refuse(state):
        raise shoal.BadRequest("refused")

    intercept(writer.etcd, "get", lambda *_, **__: go.wait())
    with ThreadPoolExecutor(21) as pool:
        changes = [*[count] * 10, refuse, *[count] * 10]
        outcomes = [pool.submit(writer.store.update, change) for change in changes]
        try:
            until(lambda: len(writer.store._batcher._waiting) == 20, "the changes to queue")
        finally:
            go.set()
    assert [at for at, outcome in enumerate(outcomes) if outcome.exception()] == [10]
    assert (len(writer.state.scripts), writer.state.version) == (20, before.version + 1)


def test_changes_of_thrice_the_quota_do_not_fill_etcd(peer):
    master, follower = peer(), peer()
    for n in range(3 * QUOTA // 100_000):
        master.store.update(noise(str(n % 3), 100_000))
        master.upkeep.tick(is_master=True)
        follower.store.catch_up()
    assert peer().state == follower.state == master.state


def test_small_changes_of_a_large_state_take_no_snapshot(peer):
    master = peer()
    master.store.update(noise("large", 600_000))
    master.snapshot()
    for _ in range(300):
        master.store.update(count)
        master.upkeep.tick(is_master=True)
    assert len(master.keys("log")) == 301


def test_a_full_etcd_refuses_by_name_just_the_changes_that_it_lacks(peer):
    writer, made = peer(), []
    with pytest.raises(shoal.Unavailable, match=r"NOSPACE.*alarm disarm"):
        for name in map(str, range(100)):
            writer.store.update(noise(name, 400_000))
            made.append(name)
    assert list(writer.state.scripts) == made
