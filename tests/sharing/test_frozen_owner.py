"""An owner that is stopped gets its callers an error, and one that is only slow does not."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal
from shoal._backends import liveness, shared

OWNER = """
import ctypes, shoal, sys
from shoal._node.node import Node

def hold_the_gil():
    print(flush=True)
    ctypes.PyDLL(None).sleep(4)

db = shoal.open(sys.argv[1])
db["a"].put({"n": 1}, id="1")
print(flush=True)
if sys.stdin.readline() == "close\\n":
    Node.close = lambda node, close=Node.close: (hold_the_gil(), close(node))
    db.close()
else:
    hold_the_gil()
sys.stdin.read()
"""


@pytest.fixture
def owner(tmp_path):
    command = [sys.executable, "-c", OWNER, tmp_path]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        process.stdout.readline()
        yield process
        process.kill()


def freeze(owner, monkeypatch):
    owner.send_signal(signal.SIGSTOP)
    os.waitpid(owner.pid, os.WUNTRACED)
    monkeypatch.setattr(liveness, "_MISSED_PROBES", 1)


def test_opening_names_a_frozen_owner(owner, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "_WAIT_SECONDS", 0.05)
    freeze(owner, monkeypatch)
    with pytest.raises(shoal.FolderLocked, match=f"process {owner.pid} .* frozen"):
        shoal.open(tmp_path)


@pytest.mark.parametrize(
    ("call", "error", "count"),
    [
        (lambda index: index.count(), shoal.FolderLocked, 1),
        (lambda index: index.put({}), shoal.OutcomeUnknown, 2),
        (lambda index: index.bulk([{}]), shoal.OutcomeUnknown, 2),
        (lambda index: index.put({"fills the socket": "x" * 10**7}), shoal.FolderLocked, 1),
    ],
)
def test_a_call_says_whether_it_may_have_written(owner, tmp_path, monkeypatch, call, error, count):
    monkeypatch.setattr(liveness, "_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(liveness, "_MISSED_PROBES", 100)
    with shoal.open(tmp_path) as db:
        freeze(owner, monkeypatch)
        with pytest.raises(error, match=f"process {owner.pid} "):
            call(db["a"])
        with pytest.raises(shoal.FolderLocked):
            db["a"].put({})
        owner.send_signal(signal.SIGCONT)
        monkeypatch.setattr(liveness, "_MISSED_PROBES", 100)
        assert db["a"].get("1")
        db["a"].refresh()
        assert 1 <= db["a"].count() <= count


def test_a_call_waits_for_an_owner_whose_gil_is_busy(owner, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "_MISSED_PROBES", 1)
    with shoal.open(tmp_path) as db, ThreadPoolExecutor() as pool:
        owner.stdin.write(b"busy\n")
        owner.stdout.readline()
        opening = pool.submit(shoal.open, tmp_path)
        assert db["a"].put({}, id="1").version == 2
        opening.result().close()


@pytest.mark.parametrize("is_frozen", [False, True])
def test_opening_waits_for_an_owner_that_is_closing(owner, tmp_path, monkeypatch, is_frozen):
    monkeypatch.setattr(shared, "_PATIENCE_SECONDS", 2)
    owner.stdin.write(b"close\n")
    owner.stdout.readline()
    if is_frozen:
        freeze(owner, monkeypatch)
        with pytest.raises(shoal.FolderLocked, match=f"process {owner.pid} "):
            shoal.open(tmp_path)
    else:
        with shoal.open(tmp_path) as db:
            assert db["a"].get("1")
