"""Mixed writes, searches, aggregations, merges, restarts and crashes, for a long time, on Linux.

It fails on any error or lost write, and unless memory, threads, files and disk level off. The
folder is opened again in one process, so that what a close leaks adds up too.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import shoal
from tests.soak import workers

SESSIONS = 8
ROUNDS = 3
SETTINGS = {"number_of_shards": 3, "translog.flush_threshold_size": "4mb"}
# A figure has levelled off if its peak late in the run is within GROWTH and this of its early peak.
SLACK = {"memory, MB": 16, "threads": 1, "open files": 8, "mapped files": 24, "disk, MB": 12}
GROWTH = 1.2
PROCESS = Path("/proc/self")


def repeat(step, seconds, pause=0):
    deadline, count = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        step()
        count += 1
        time.sleep(pause)
    return count


def work(index, rng, models, seconds):
    """Returns how many steps of writing and of searching were done."""

    def start(step, *arguments, pause=0):
        own = partial(step, index, random.Random(rng.random()), *arguments)
        return pool.submit(repeat, own, seconds, pause)

    with ThreadPoolExecutor(4) as pool:
        writers = [start(workers.write, name, models[name]) for name in ("a", "b")]
        searcher, maintainer = start(workers.search), start(workers.maintain, pause=0.3)
    maintainer.result()
    return sum(writer.result() for writer in writers), searcher.result()


def crash(folder, rng, model):
    """Kills a process as it writes. Returns its last batch, which may have been kept in part."""
    command = [sys.executable, workers.__file__, folder, str(rng.random())]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        lines = [writer.stdout.readline() for _ in range(rng.randint(2, 200))]
        time.sleep(rng.uniform(0, 0.01))
        writer.kill()
        lines += writer.stdout.readlines()
    assert writer.returncode == -9
    *acknowledged, last = (json.loads(line) for line in lines if line.endswith(b"\n"))
    model.update((each["id"], each) for batch in acknowledged for each in batch)
    return last


def verify(index, models):
    index.refresh()
    for name, model in models.items():
        found = [(hit.id, hit.source) for hit in index.scan({"term": {"writer": name}})]
        assert len(found) == len(model) and dict(found) == model, f"a write of {name} was lost"


def measure(folder):
    status = dict(re.findall(r"(\w+):\s+(\d+)", (PROCESS / "status").read_text()))
    disk = 0
    for file in Path(folder).rglob("*"):
        with suppress(FileNotFoundError):
            disk += file.stat().st_size
    return {
        "memory, MB": int(status["RssAnon"]) >> 10,
        "threads": int(status["Threads"]),
        "open files": len(list((PROCESS / "fd").iterdir())),
        "mapped files": (PROCESS / "maps").read_text().count(folder),
        "disk, MB": disk >> 20,
    }


def soak(folder, rng, seconds):
    models, samples = {"a": {}, "b": {}, "killed": {}}, []
    with shoal.open(folder) as db:
        db.create_index("soak", mappings=workers.MAPPINGS, settings=SETTINGS)
    print(*(f"{name:>12}" for name in ("writes", "searches", *SLACK)))
    for _ in range(SESSIONS):
        doubtful = crash(folder, rng, models["killed"])
        with shoal.open(folder) as db:
            index = db["soak"]
            for sent in doubtful:
                if (got := index.get(sent["id"])) and got.source == sent:
                    models["killed"][sent["id"]] = sent
            for _ in range(ROUNDS):
                done = work(index, rng, models, seconds / SESSIONS / ROUNDS)
                samples.append(measure(folder))
                print(*(f"{n:>12,}" for n in (*done, *samples[-1].values())), flush=True)
                verify(index, models)
            assert db.request("POST", "/_shoal/check")["sound"]
    return samples


def growing(samples):
    half, quarter = len(samples) // 2, len(samples) // 4
    for name, slack in SLACK.items():
        early = max(sample[name] for sample in samples[:half])
        late = max(sample[name] for sample in samples[-quarter:])
        if late > GROWTH * early + slack:
            yield f"{name} grew from {early} to {late}"


def main():
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    options = parser.parse_args()
    print("seed", options.seed)
    with tempfile.TemporaryDirectory(prefix="shoal-soak-") as folder:
        samples = soak(folder, random.Random(options.seed), 60 * options.minutes)
    if faults := list(growing(samples)):
        sys.exit("; ".join(faults))
    print("No error, no lost write, and every figure levelled off.")


main()
