"""A handle that crosses `fork`. Each case is a program, so that pytest itself is not forked."""

import subprocess
import sys

import pytest

import shoal

START = """
import multiprocessing, os, shoal, signal, sys, threading, time
db = shoal.open(sys.argv[1] or None)
db["a"].put({"n": 0}, id="parent")
"""
POOL = """
def work(n):
    db["a"].put({"n": n}, id=n)
    return db["a"].get(n).source["n"]
with multiprocessing.get_context("fork").Pool(3) as pool:
    assert pool.map(work, range(30), 1) == list(range(30))
db["a"].refresh()
print(db["a"].count())
"""
CHILD_CLOSES = """
for ending in (db.close, lambda: None):
    if not os.fork():
        db["a"].put({})
        ending()
        sys.exit()
    assert os.wait()[1] == 0
db["a"].put({}, refresh=True)
print(db["a"].count())
"""
PARENT_GOES = """
reading, writing = os.pipe()
parent = os.getpid()
if os.fork():
    os.read(reading, 1)
    %s
db["a"].put({})
os.write(writing, b".")
while os.getppid() == parent:
    time.sleep(0.01)
db["a"].put({}, refresh=True)
print(db["a"].count())
"""
WHILE_BUSY = """
other = shoal.open(sys.argv[1])
stop = threading.Event()
def churn(handle):
    while not stop.is_set():
        handle["b"].put({}, id="1", refresh=True)
threads = [threading.Thread(target=churn, args=(handle,)) for handle in (db, other)]
for thread in threads:
    thread.start()
for n in range(10):
    if not os.fork():
        (db, other)[n % 2]["a"].put({})
        os._exit(0)
statuses = [os.wait()[1] for _ in range(10)]
stop.set()
for thread in threads:
    thread.join()
assert statuses == [0] * 10
db["a"].refresh()
print(db["a"].count())
"""
OWN_DATABASE = """
def together(count, work):
    start = threading.Barrier(count)
    threads = [threading.Thread(target=lambda: (start.wait(), work())) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
time.sleep(0.1)
for _ in range(3):
    if not os.fork():
        signal.alarm(60)
        # As these end, the stacks of the parent's threads are unmapped.
        together(16, tuple)
        threading.stack_size(1 << 20)
        with shoal.open() as own:
            own.create_index("b")
            together(50, lambda: [own["b"].put({}) for _ in range(5)])
        os._exit(0)
    print(os.wait()[1])
"""


def output_of(program, argument):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program, argument]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert not done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("program", "documents"),
    [
        pytest.param(POOL, 31, id="pool"),
        pytest.param(CHILD_CLOSES, 4, id="child closes"),
        pytest.param(PARENT_GOES % "sys.exit()", 3, id="parent exits"),
        pytest.param(PARENT_GOES % "os.kill(parent, signal.SIGKILL)", 3, id="parent dies"),
        pytest.param(WHILE_BUSY, 11, id="while busy"),
    ],
)
def test_no_write_is_lost(tmp_path, program, documents):
    assert output_of(START + program, tmp_path) == str(documents)
    with shoal.open(tmp_path) as db:
        assert db["a"].count() == documents
        assert db.request("POST", "/_shoal/check")["sound"]


def test_a_temporary_database():
    assert output_of(START + CHILD_CLOSES, "") == "4"


def test_a_child_with_threads_opens_a_database_of_its_own():
    """What a stale pointer does depends on where things lie, which differs for each program."""
    for _ in range(3):
        assert output_of(START + OWN_DATABASE, "").split() == ["0"] * 3


def test_a_connection(shoal_server):
    program = START.replace("shoal.open", "shoal.connect") + POOL
    assert output_of(program, shoal_server) == "31"


def test_a_fork_beside_a_first_import_prints_nothing(tmp_path):
    """The import that `fork` waits for brings in `logging`, as that of SQL does."""
    (tmp_path / "slow.py").write_text("import time; time.sleep(0.3); import logging")
    program = f"""
sys.path.append({str(tmp_path)!r})
threading.Thread(target=__import__, args=["slow"]).start()
while "slow" not in sys.modules:
    pass
if not os.fork():
    os._exit(0)
print(os.wait()[1])
"""
    assert output_of(START + program, "") == "0"
