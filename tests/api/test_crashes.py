"""Real processes, killed with SIGKILL while they write."""

import random
import subprocess
import sys
import time

import pytest

import shoal

# Step N writes the documents N.0 to N.4, deletes one of the step before, and then prints N.
WRITER = """
import sys, shoal
db = shoal.open(sys.argv[1])
things = db["things"]
start = int(sys.argv[2])
for step in range(start, start + 1000):
    things.put({"step": step, f"field{step % 200}": 1}, id=f"{step}.0")
    things.bulk(({"id": f"{step}.{n}", "step": step} for n in range(1, 5)), id_field="id")
    things.update(f"{step}.1", {"updated": True})
    things.delete(f"{step}.4")
    [things.refresh, things.flush, things.force_merge, lambda: None][step % 7 % 4]()
    print(step, flush=True)
"""

ADMINISTRATOR = """
import sys, shoal
db = shoal.open(sys.argv[1])
start = int(sys.argv[2])
for step in range(start, start + 1000):
    db.create_index(f"index-{step}", settings={"number_of_shards": 2}).put({"step": step}, id="1")
    db.create_index(f"doomed-{step}").put({})
    db.request("DELETE", f"/doomed-{step}")
    print(step, flush=True)
"""


@pytest.fixture
def rng():
    seed = random.randrange(2**32)
    print("seed", seed)
    return random.Random(seed)


def acknowledged_before_a_kill(program, folder, start, rng):
    command = [sys.executable, "-c", program, folder, str(start)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        lines = [writer.stdout.readline() for _ in range(rng.randint(1, 6))]
        time.sleep(rng.uniform(0, 0.03))
        writer.kill()
        lines += writer.stdout.readlines()
    assert writer.returncode == -9
    return [int(line) for line in lines if line.endswith("\n")]


def test_no_acknowledged_write_is_lost(tmp_path, rng):
    with shoal.open(tmp_path) as db:
        db.create_index("things", settings={"number_of_shards": 2, "refresh_interval": "10ms"})
    steps = []
    for round in range(6):
        steps += acknowledged_before_a_kill(WRITER, tmp_path, 1000 * round, rng)
        if round % 2 == 0:
            continue  # The next writer recovers, and is killed in its turn.
        with shoal.open(tmp_path) as db:
            things = db["things"]
            for step in steps:
                assert [bool(things.get(f"{step}.{n}")) for n in range(5)] == [True] * 4 + [False]
                assert things.get(f"{step}.1").source["updated"]
                assert things.count({"term": {"step": step}}) == 4
                assert things.count(f"step:{step} AND field{step % 200}:1") == 1
    assert subprocess.run([sys.executable, "-m", "shoal", "check", tmp_path]).returncode == 0


def test_no_acknowledged_change_of_state_is_lost(tmp_path, rng):
    steps = []
    for round in range(4):
        steps += acknowledged_before_a_kill(ADMINISTRATOR, tmp_path, 1000 * round, rng)
    with shoal.open(tmp_path) as db:
        names = {shard.index for shard in db.shards()}
        assert db.health()["status"] == "yellow"
        assert [db[f"index-{step}"].get("1").source["step"] for step in steps] == steps
        assert not names & {f"doomed-{step}" for step in steps}
    assert len(list((tmp_path / "indices").iterdir())) == len(names)


def test_a_program_that_never_closes_loses_nothing(tmp_path):
    program = """
import sys, shoal
db = shoal.open(sys.argv[1])
db.create_index("things", settings={"translog.durability": "async"}).put({}, id="1")
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True, timeout=60)
    with shoal.open(tmp_path) as db:
        assert db["things"].get("1")
