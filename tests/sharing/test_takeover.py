"""Several handles and processes on one folder."""

import os
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import shoal

OWNER = """
import shoal, sys
db = shoal.open(sys.argv[1])
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def owner(folder):
    """Another process, which exits without closing its handle when its input ends."""
    command = [sys.executable, "-c", OWNER, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def owner_of(db):
    (node,) = db.request("GET", "/_nodes/process")["nodes"].values()
    return node["process"]["id"]


def test_only_this_user_can_reach_the_socket(folder):
    mask = os.umask(0)
    try:
        with shoal.open(folder):
            assert stat.S_IMODE((folder / "owner").stat().st_mode) == 0o700
            assert (folder / "owner" / "socket").is_socket()
    finally:
        os.umask(mask)
    assert not (folder / "owner").exists()


@pytest.mark.parametrize("name", ["data", "long" * 50])
def test_handles_share_and_outlive_each_other(tmp_path, name):
    first, second, third = (shoal.open(tmp_path / name) for _ in range(3))
    second["a"].put({"n": 1}, id="1")
    assert first["a"].get("1").version == 1
    first.close()
    assert third["a"].put({"n": 2}, id="1").version == 2
    assert second["a"].put({"n": 3}, id="1").version == 3
    third.close()
    assert second["a"].get("1").source == {"n": 3}
    second.close()
    with pytest.raises(shoal.Unavailable, match="closed"):
        second["a"].get("1")


def test_a_dead_owner_is_replaced(owner, folder):
    with shoal.open(folder) as db:
        db["a"].put({"n": 1}, id="1")
        assert owner_of(db) == owner.pid
        owner.kill()
        owner.wait()
        assert db["a"].put({"n": 2}, id="1").version == 2
        assert owner_of(db) == os.getpid()


def test_a_write_in_flight_has_an_unknown_outcome_and_a_read_is_repeated(owner, folder):
    with shoal.open(folder) as db, ThreadPoolExecutor() as pool:
        books = db.create_index("books", settings={"refresh_interval": "-1"})
        reading = pool.submit(db.request, "GET", "/_cluster/health/later?timeout=60s")
        writing = pool.submit(books.put, {}, id="1", refresh="wait_for")
        while not books.get("1"):
            time.sleep(0.01)
        owner.kill()
        # A dying process closes its sockets one by one, and a write to the last would be in doubt.
        owner.wait()
        with pytest.raises(shoal.OutcomeUnknown, match="outcome is unknown"):
            writing.result()
        db.create_index("later")
        assert not reading.result()["timed_out"]


def test_an_owner_that_exits_fails_no_write_and_repeats_none(owner, folder):
    stop = threading.Event()

    def write(db):
        done = 0
        while not stop.is_set() and done < 100_000:
            db["a"].put({})
            done += 1
        return done

    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        handles = [stack.enter_context(shoal.open(folder)) for _ in range(2)]
        handles[0].create_index("a")
        writers = [pool.submit(write, db) for db in handles * 2]
        try:
            while not handles[0]["a"].count():
                handles[0]["a"].refresh()
            owner.stdin.close()
            assert owner.wait() == 0
            assert owner_of(handles[0]) == os.getpid()
        finally:
            stop.set()
        written = sum(writer.result() for writer in writers)
        handles[1]["a"].refresh()
        assert handles[1]["a"].count() == written


EXITS_DURING_A_BACKUP = """
import os, shoal, sys, threading, time
from shoal._actions.admin import backup

def copy_and_pause(*arguments, copy=backup._copy):
    done = copy(*arguments)
    begun.set()
    while os.path.exists(sys.argv[1] + "/owner/socket"):
        time.sleep(0.01)
    return done

backup._copy, begun = copy_and_pause, threading.Event()
db = shoal.open(sys.argv[1])
for name in "ab":
    db[name].put({}, id="1")
print(flush=True)
begun.wait(60)
"""


def test_a_backup_is_whole_though_the_owner_exits_during_it(folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", EXITS_DURING_A_BACKUP, folder]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        process.stdout.readline()
        with shoal.open(folder) as db:
            db._backend.backup(tmp_path / "copy")
    with shoal.open(tmp_path / "copy") as copy:
        assert [copy[name].get("1").version for name in "ab"] == [1, 1]
    assert not list(scratch.iterdir())


def test_a_folder_that_has_gone_is_not_made_again(folder):
    first, second = shoal.open(folder), shoal.open(folder)
    first.close()
    folder.rename(folder.with_name("moved"))
    with second, pytest.raises(shoal.Unavailable, match="is gone"):
        second.health()
    assert not folder.exists()
