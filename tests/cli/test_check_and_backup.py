import os
import subprocess
import sys
import tarfile
import threading

import pytest

import shoal
from shoal._backends import archive
from shoal._state import index_settings


@pytest.fixture
def data(tmp_path):
    with shoal.open(tmp_path / "data") as db:
        things = db.create_index("things", settings={"number_of_shards": 2}, aliases={"all": {}})
        things.bulk(({"id": n, "text": f"thing {n}"} for n in range(500)), id_field="id")
        db["shut"].put({}, id="1")
        db.request("POST", "/shut/_close")
    return tmp_path / "data"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_check_passes_a_sound_folder_and_changes_nothing(run, data):
    before = contents(data)
    done = run("check", data)
    assert (done.returncode, done.stderr) == (0, "")
    assert "things" in done.stdout and "shut" in done.stdout
    assert contents(data) == before


def test_check_names_each_damaged_file(run, data):
    segments = list(data.rglob("*.segment"))
    assert len(segments) == 3
    for segment in segments:
        content = bytearray(segment.read_bytes())
        content[len(content) // 3] ^= 1
        segment.write_bytes(content)
    done = run("check", data)
    assert done.returncode == 1
    assert all(segment.name in done.stdout for segment in segments)


def test_check_does_not_call_a_newer_format_damage(run, data, monkeypatch):
    monkeypatch.setitem(index_settings.FORMATS, "index.version.routing", 2)
    with shoal.open(data) as db:
        db["newer"].put({})
    done = run("check", data)
    assert done.returncode == 1
    assert "newer: 1 shard, not checked" in done.stdout and "upgrade" in done.stdout


def test_a_backup_is_a_data_folder_of_its_own(run, data, tmp_path):
    assert run("backup", data, "copy").returncode == 0
    with shoal.open(data) as db:
        db["things"].delete(1)
        db["things"].force_merge(max_num_segments=1)
    assert run("check", "copy").returncode == 0
    with shoal.open(tmp_path / "copy") as copy:
        assert copy["all"].count() == 500
        copy.request("POST", "/shut/_open")
        assert copy["shut"].get("1")


def test_a_backup_under_writes_holds_all_that_came_before_it(run, data, tmp_path):
    acknowledged = []
    finished = threading.Event()

    def write(db):
        for n in range(900):
            db["things"].put({f"field{n}": 1, "late": True}, id=f"late-{n}", refresh=n % 5 == 0)
            acknowledged.append(n)
            if finished.wait(0.002):
                break

    with shoal.open(data) as db:
        db["things"].put({"early": True}, id="early")
        writer = threading.Thread(target=write, args=[db])
        writer.start()
        done = run("backup", data, "copy")
        finished.set()
        writer.join()
    assert (done.returncode, done.stderr) == (0, "")
    assert run("check", "copy").returncode == 0

    with shoal.open(tmp_path / "copy") as copy:
        things = copy["things"]
        assert things.get("early")
        kept = [n for n in acknowledged if things.get(f"late-{n}")]
        assert kept and things.count() == 501 + len(kept)
        # Each shard holds its writes up to some moment, and the mapping covers them all.
        for shard in (0, 1):
            sent = [n for n in acknowledged if things.shard_for(f"late-{n}") == shard]
            held = [n for n in sent if n in kept]
            assert held == sent[: len(held)]
        assert things.count(f"field{kept[-1]}:1") == 1


KILLED_IN_A_BACKUP = """
import os, shoal, sys
from pathlib import Path
from shoal._actions.admin import backup

backup._copy = lambda *arguments, copy=backup._copy: (copy(*arguments), os.kill(os.getpid(), 9))
db = shoal.open(sys.argv[1])
db._backend.backup(Path(sys.argv[2])) if sys.argv[2:] else db.request("POST", "/_shoal/backup")
"""


def test_a_killed_backup_leaves_no_temporary_file(data, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    before, command = set(contents(data)), [sys.executable, "-c", KILLED_IN_A_BACKUP, data]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}).returncode == -9
    assert not list(scratch.iterdir()) and set(contents(data)) == before


def test_a_killed_backup_does_not_open_and_can_be_made_again(run, data, tmp_path):
    command = [sys.executable, "-c", KILLED_IN_A_BACKUP, data, tmp_path / "copy"]
    assert subprocess.run(command).returncode == -9
    with pytest.raises(shoal.Damaged, match="not finished"):
        shoal.open(tmp_path / "copy")
    assert run("backup", data, "copy").returncode == 0
    assert run("check", "copy").returncode == 0
    assert "not empty" in run("backup", data, "copy").stderr


@pytest.mark.parametrize(
    ("name", "kind", "cut"),
    [
        ("../outside", tarfile.REGTYPE, 0),
        ("link", tarfile.SYMTYPE, 0),
        ("node", tarfile.REGTYPE, 9),
    ],
)
def test_a_bad_archive_leaves_nothing(tmp_path, name, kind, cut):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, cut
    content = tarfile.TarInfo("indices/a/0/file").tobuf() + entry.tobuf()
    with pytest.raises(shoal.Error, match="not sound"):
        archive.receive(tmp_path / "copy", lambda file: file.write(content))
    assert list(tmp_path.rglob("*")) == [tmp_path / "copy"]
