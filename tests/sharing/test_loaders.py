"""A load goes on when the folder's owner is killed, and neither loses nor doubles a document."""

import json
import subprocess
import sys

import pytest

import shoal

OWNER = """
import os, shoal, sys
from shoal._backends.local import LocalBackend

folder, fatal, moment = sys.argv[1:]

def die(*arguments, call=getattr(LocalBackend, fatal)):
    if moment == "after":
        call(*arguments)
    os.kill(os.getpid(), 9)

setattr(LocalBackend, fatal, die)
db = shoal.open(folder)
print(flush=True)
sys.stdin.read()
"""
ROWS = [{"n": n} for n in range(50)]


@pytest.fixture
def doomed(tmp_path):
    """Gives a handle whose owner dies before or after it has made a call of some kind."""
    started = []

    def start(fatal, moment):
        command = [sys.executable, "-c", OWNER, tmp_path / "data", fatal, moment]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started[0].stdout.readline()
        return shoal.open(tmp_path / "data")

    yield start
    started[0].communicate()
    assert started[0].returncode == -9


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("fatal", "moment", "options"),
    [
        ("load", "before", {}),
        ("load", "after", {}),
        ("load", "after", {"op_type": "create", "fast": True}),
        ("load", "after", {"op_type": "create", "id_field": "n"}),
        ("create_index", "after", {"mappings": {"settings": {"number_of_shards": 2}}}),
        ("flush", "before", {"fast": True}),
    ],
)
def test_a_file_is_loaded_once(doomed, tmp_path, fatal, moment, options):
    with doomed(fatal, moment) as db:
        result = db["a"].load(write_lines(tmp_path / "rows.jsonl", ROWS), **options)
        assert (result.loaded, result.refused) == (50, 0)
        assert [hit.source for hit in db["a"].scan(sort="n")] == ROWS


def test_a_bulk_file_is_loaded_once(doomed, tmp_path):
    lines = [line for row in ROWS for line in ({"create": {}}, row)]
    with doomed("load", "after") as db:
        assert db["a"].load(write_lines(tmp_path / "rows.jsonl", lines)).loaded == 50
        assert db["a"].count() == 50


def test_a_true_conflict_is_still_refused(doomed):
    with doomed("load", "after") as db:
        db["a"].put({"n": 7, "earlier": True}, id="7")
        with pytest.raises(shoal.BulkError) as refused:
            db["a"].bulk(ROWS, id_field="n", op_type="create")
        assert (refused.value.loaded, [each.id for each in refused.value.refusals]) == (49, ["7"])
