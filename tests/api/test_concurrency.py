import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import shoal

THREADS = 4
ROUNDS = 25

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets affinity")


def together(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


def test_compare_and_set_loses_no_increment(db):
    counters = db["counters"]
    counters.put({"n": 0}, id="c")

    def count(_):
        done = 0
        while done < ROUNDS:
            seen = counters.get("c")
            with suppress(shoal.Conflict):
                at = {"if_seq_no": seen.seq_no, "if_primary_term": seen.primary_term}
                counters.update("c", {"n": seen.source["n"] + 1}, **at)
                done += 1

    together(count)
    assert counters.get("c").source == {"n": THREADS * ROUNDS}


def test_partial_updates_of_one_document_lose_no_field(db):
    def count(thread):
        for n in range(1, ROUNDS + 1):
            db["counters"].update(
                "c", {f"t{thread}": n}, doc_as_upsert=True, retry_on_conflict=1000
            )

    together(count)
    counter = db["counters"].get("c")
    assert counter.source == {f"t{thread}": ROUNDS for thread in range(THREADS)}
    assert counter.version == THREADS * ROUNDS


def test_racing_first_writes_agree_on_the_index_and_the_mapping(db):
    def write(thread):
        value = "text" if thread % 2 else {"inner": 1}
        try:
            db["things"].put({"shared": value, f"own{thread}": 1}, refresh=True)
        except shoal.BadRequest:
            return 0
        return db["things"].count(f"own{thread}:1")

    assert together(write) in ([0, 1, 0, 1], [1, 0, 1, 0])


def test_a_search_never_sees_an_update_half_done(local_db):
    things = local_db["things"]
    things.bulk(({"id": n} for n in range(10)), id_field="id", refresh=True)

    def work(thread):
        counts = set()
        for n in range(ROUNDS):
            things.put({"id": thread, "n": n}, id=n % 10, refresh=thread == 0)
            counts.add(things.count())
        return counts

    assert together(work) == [{10}] * THREADS


def test_closing_under_writers_keeps_what_was_acknowledged(tmp_path):
    db = shoal.open(tmp_path)
    db.create_index("things")

    def write(thread):
        acknowledged = []
        with pytest.raises(shoal.Unavailable):
            for n in range(100_000):
                acknowledged.append(db["things"].put({"n": n}).id)
                if (thread, n) == (0, 10):
                    db.close()
        return acknowledged

    ids = [id for acknowledged in together(write) for id in acknowledged]
    with shoal.open(tmp_path) as db:
        assert all(db["things"].get(id) for id in ids)


@linux_only
def test_a_hundred_shards_share_their_threads(local_db):
    def threads_after_using(shards):
        index = local_db.create_index(f"of-{shards}", settings={"number_of_shards": shards})
        index.bulk(({"n": n} for n in range(500)), refresh=True)
        assert index.count() == 500
        return len(os.listdir("/proc/self/task"))  # noqa: PTH208

    few = threads_after_using(2)
    assert threads_after_using(100) <= few + 2


@linux_only
def test_everything_works_on_one_cpu(tmp_path):
    program = """
import os, sys
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import shoal
with shoal.open(sys.argv[1]) as db:
    index = db.create_index("things", settings={"number_of_shards": 4, "refresh_interval": "20ms"})
    for batch in range(15):
        index.bulk(({"text": f"word {n}"} for n in range(100)), refresh=True)
    index.put({"text": "word"}, refresh="wait_for")
    index.force_merge(max_num_segments=1)
    print(index.search("text:word").total)
"""
    command = [sys.executable, "-c", program, tmp_path]
    assert subprocess.run(command, stdout=subprocess.PIPE, timeout=120).stdout == b"1501\n"
