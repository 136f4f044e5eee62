"""Shards share a small part of the descriptors that a process may have."""

import subprocess
import sys

PROGRAM = """
import os, resource, shoal, sys
from concurrent.futures import ThreadPoolExecutor

resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
own = [os.open(os.devnull, os.O_RDONLY) for _ in range(64)]
db = shoal.open(sys.argv[1])
if sys.argv[2] == "write":
    for name, durability in [("a", "request"), ("b", "async")]:
        db.create_index(name, settings={"number_of_shards": 75, "translog.durability": durability})

    def write(name):
        db[name].bulk({"n": n} for n in range(400))
        for n in range(100):
            db[name].put({"n": n})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "aabb"))
    db["a"].flush()
    print(db["*"].count(), flush=True)
    os.kill(os.getpid(), 9)
print(db["*"].count(), db.request("POST", "/_shoal/check")["sound"])
db.close()
"""


def test_more_shards_than_descriptors_are_written_searched_and_recovered(tmp_path):
    for step, printed in [("write", "2000\n"), ("recover", "2000 True\n")]:
        command = [sys.executable, "-c", PROGRAM, tmp_path, step]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == (printed, "")
