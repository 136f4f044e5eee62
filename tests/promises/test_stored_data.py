"""Data that a release stored opens, whole, in every later one."""

import json
import shutil
import subprocess
import sys

import pytest

import shoal
from tests.promises.make_folder import FOLDERS


@pytest.fixture(params=sorted(path.name for path in FOLDERS.iterdir()))
def sample(request, tmp_path):
    return shutil.copytree(FOLDERS / request.param, tmp_path / "sample")


def known_part(answer, recorded):
    """A later release may say more than was recorded, but never less."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {key: known_part(answer[key], recorded[key]) for key in answer if key in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(known_part, answer, recorded))
    return answer


def check(folder):
    done = subprocess.run([sys.executable, "-m", "shoal", "check", folder], capture_output=True)
    assert done.returncode == 0, done


def test_it_answers_as_it_did(sample):
    check(sample / "data")
    with shoal.open(sample / "data") as db:
        for line in (sample / "answers.jsonl").read_text(encoding="utf-8").splitlines():
            request, recorded = json.loads(line)
            assert known_part(db.request(*request), recorded) == recorded, request


def test_it_takes_writes_and_merges(sample):
    with shoal.open(sample / "data") as db:
        sea = db["sea"]
        sea.refresh()
        before = {hit.id: hit.source for hit in sea.scan()}
        assert before["5"]["added"] == 1 and "6" not in before  # From the translog.
        assert sea.put({"text": "new"}, id="0").version == 2
        sea.force_merge(max_num_segments=1)
    check(sample / "data")
    with shoal.open(sample / "data") as db:
        assert {hit.id: hit.source for hit in db["sea"].scan()} == before | {"0": {"text": "new"}}
