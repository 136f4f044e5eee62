"""A full disk refuses writes with a clear error, while reads go on, until there is room again."""

import os
import resource
import subprocess
from contextlib import contextmanager

import pytest

import shoal


@contextmanager
def filled(folder):
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        for _ in range(10_000):
            file.write(bytes(1 << 16))
    yield
    ballast.unlink()


@contextmanager
def files_limited(_):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def disk(tmp_path):
    """A folder, and a context manager within which nothing in it can grow."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        yield tmp_path, files_limited
    else:
        yield tmp_path, filled
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_writes_are_refused_and_then_resume(disk):
    folder, full = disk
    kept = ["first"]

    def document():
        return {"text": os.urandom(50_000).hex()}

    with shoal.open(folder / "data") as db:
        things = db.create_index("things", mappings={"dynamic": False})
        things.put(document(), id="first", refresh=True)
        with full(folder):
            with pytest.raises(shoal.Overloaded, match="no room"):
                for _ in range(1000):
                    kept.append(things.put(document()).id)
            with pytest.raises(shoal.Overloaded):
                things.bulk([document() for _ in range(50)])
            with pytest.raises(shoal.Overloaded, match="space"):
                db.create_index("large", mappings={"_meta": document()})
            assert all(things.get(id) for id in kept)
            assert things.count() >= 1
        kept.append(things.put(document(), refresh=True).id)
        db.create_index("large", mappings={"_meta": document()})

    with shoal.open(folder / "data") as db:
        assert all(db["things"].get(id) for id in kept)
        assert db["large"].count() == 0


def test_an_index_whose_shards_cannot_be_made_is_taken_back(tmp_path):
    with shoal.open(tmp_path) as db:
        (tmp_path / "indices").touch()
        with pytest.raises(shoal.Error, match="indices"):
            db.create_index("things")
        (tmp_path / "indices").unlink()
        assert db.create_index("things").count() == 0
