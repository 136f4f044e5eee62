"""A folder that cannot be written to can be searched."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import shoal
from shoal._backends import shared
from tests.promises.make_folder import FOLDERS

READER = """
import json, shoal, sys
from pathlib import Path
from tests.promises.test_stored_data import known_part

data = Path(sys.argv[1])
with shoal.open(data) as db, shoal.open(data) as second:
    for line in data.with_name("answers.jsonl").read_text(encoding="utf-8").splitlines():
        request, recorded = json.loads(line)
        assert known_part(db.request(*request), recorded) == recorded, request
    sea = second["sea"]
    assert sea.get("5").source["added"] == 1 and sea.get("6") is None  # From the translog.
    for write in (
        lambda: sea.put({}),
        lambda: sea.put({"a new field": 1}),
        lambda: sea.delete("5"),
        lambda: sea.bulk([{}]),
        lambda: sea.force_merge(1),
        lambda: db["new"].put({}),
        lambda: db.request("DELETE", "/sea"),
    ):
        try:
            sys.exit(f"this was not refused: {write()}")
        except shoal.Error as error:
            assert error.status == 403 and "is read-only" in str(error), error
    sea.refresh(), sea.flush()
    assert sea.count() and db.health()["status"] != "red"
"""
MOUNT = 'mount --bind -o ro "$0" "$0" && exec "$@"'


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(params=["mount", "permissions"])
def protect(request):
    """Makes a folder read-only for the commands that start with the words that it returns."""
    changed = []

    def protect(folder):
        if request.param == "mount":
            prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, folder]
        else:
            subprocess.run(["chmod", "-R", "a-w", folder], check=True)
            changed.append(folder)
            prefix = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]
        command = [*prefix, "test", "!", "-w", folder]
        if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
            pytest.skip(f"this user cannot make a folder read-only by {request.param}")
        return [*prefix, sys.executable]

    yield protect
    for folder in changed:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.mark.parametrize("format", sorted(path.name for path in FOLDERS.iterdir()))
def test_it_answers_and_refuses_writes(protect, tmp_path, format):
    data = shutil.copytree(FOLDERS / format, tmp_path / "sample") / "data"
    before = contents(data)
    done = subprocess.run([*protect(data), "-c", READER, data], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert contents(data) == before


def test_the_commands_read_it_and_keep_writers_out(protect, tmp_path, monkeypatch):
    data = shutil.copytree(FOLDERS / "1" / "data", tmp_path / "data")
    command = [*protect(data), "-m", "shoal"]
    serve = [*command, "serve", data, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            with shoal.connect(server.stdout.readline().split()[-1]) as db:
                count = db["sea"].count()
                with pytest.raises(shoal.Error, match="is read-only"):
                    db["sea"].put({})
            for arguments, shown in [
                (["search", data, "sea", "added:1"], "added"),
                (["sql", data, "SELECT COUNT(*) FROM sea"], json.dumps(count)),
                (["check", data], "sound"),
                (["backup", data, tmp_path / "copy"], "Backed up"),
            ]:
                done = subprocess.run([*command, *arguments], capture_output=True, text=True)
                assert done.returncode == 0 and shown in done.stdout, done
            if os.access(data, os.W_OK):
                monkeypatch.setattr(shared, "_PATIENCE_SECONDS", 0.1)
                with pytest.raises(shoal.FolderLocked, match=f"{server.pid} .* read-only"):
                    shoal.open(data)
        finally:
            server.terminate()
    with shoal.open(tmp_path / "copy") as copy:
        assert copy["sea"].count() == count
