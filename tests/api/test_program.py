"""shoal within a program's life: its import, `fork`, Ctrl-C and its exit."""

import pickle
import signal
import subprocess
import sys
import threading

import pytest

import shoal
from shoal._actions.indices import maintenance


def run(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_loads_nothing_else():
    program = "import sys; old = {*sys.modules}; import shoal; print(*sys.modules.keys() - old)"
    assert run(program) == "shoal\n"


def test_writing_and_searching_load_no_heavy_library():
    program = """
import sys, shoal
with shoal.open() as db:
    db["a"].put({"text": "word"}, refresh=True)
    db["a"].search("word")
print(*sys.modules)
"""
    heavy = {"numpy", "pyroaring", "rich", "click", "sqlglot", "asyncio", "ssl", "grpc"}
    assert not heavy & set(run(program).split())


def test_every_exported_name_is_found():
    names = {}
    exec("from shoal import *", names)
    assert names.keys() - {"__builtins__"} == set(dir(shoal)) >= {"open", "Error", "__version__"}
    assert not hasattr(shoal, "opne")


def test_an_error_shows_its_public_name_and_can_cross_processes(local_db):
    with pytest.raises(shoal.BulkError) as caught:
        local_db["things"].bulk([{"n": 1}, {"n": "x"}])
    assert caught.exconly().startswith("shoal.BulkError: 1 refused")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.loaded, copy.refusals[0].line) == (shoal.BulkError, 1, 2)


def test_fork_while_another_thread_makes_its_first_request():
    program = """
import os, signal, sys, threading, time, warnings, shoal
warnings.simplefilter("ignore", DeprecationWarning)
db = shoal.open()
threading.Thread(target=db.request, args=["GET", "/"]).start()
while "shoal._rest" not in sys.modules:
    time.sleep(0.0001)
if not os.fork():
    signal.alarm(30)
    db["things"].put({}, id=1)
    os._exit(0)
print(os.wait()[1], db["things"].get(1).version)
"""
    assert run(program) == "0 1\n"


def test_ctrl_c_does_not_wait_for_a_forced_merge(local_db, monkeypatch):
    released, finished = threading.Event(), threading.Event()

    def merge(*arguments, **options):
        """As deaf to signals as native code is."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(30)
        finished.set()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    monkeypatch.setattr(maintenance, "force_merge", merge)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            local_db["things"].force_merge(1)
        assert not finished.is_set()
    finally:
        signal.signal(signal.SIGINT, before)
        released.set()


def test_exit_while_daemon_threads_are_in_native_code(tmp_path):
    program = """
import contextlib, sys, threading, shoal
index = shoal.open(sys.argv[1])["things"]
index.put({"text": "a"}, refresh=True)
steps = [
    lambda: index.put({"text": "a b"}, refresh=True),
    lambda: index.bulk([{"text": "a c"}] * 500),
    lambda: index.force_merge(1),
    lambda: index.search("a"),
    lambda: index.search_many(["a"] * 50),
]
busy = threading.Barrier(len(steps) + 1)

def repeat(step):
    step()
    busy.wait()
    while True:
        with contextlib.suppress(shoal.Unavailable):
            step()

for step in steps:
    threading.Thread(target=repeat, args=[step], daemon=True).start()
busy.wait()
"""
    for _ in range(3):
        run(program, tmp_path)
    with shoal.open(tmp_path) as db:
        assert db["things"].count() >= 3 * 502
        assert db.request("POST", "/_shoal/check")["sound"]
