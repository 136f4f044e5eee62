"""The data folder: what survives in it, who owns it, and what damage to it looks like."""

import json
import os
import shutil
import struct
import subprocess
import sys
import warnings
import zlib
from itertools import pairwise

import pytest
from msgspec.structs import replace

import shoal
from shoal._coordinator.single_node import SingleNodeCoordinator
from shoal._node import folder, journal
from shoal._node.journal import Journal
from shoal._node.lock import FolderLock
from shoal._state import index_settings, local_store
from shoal._state.local_store import LocalStateStore


@pytest.fixture
def data(tmp_path):
    with shoal.open(tmp_path / "data") as db:
        db["books"].bulk(({"id": n, "title": f"book {n}"} for n in range(200)), id_field="id")
        db["other"].put({}, id="1")
    return tmp_path / "data"


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 0x10
    path.write_bytes(content)


def test_the_state_outlives_the_process_but_for_transient_settings(tmp_path):
    paths = ["/*?expand_wildcards=all", "/_index_template", "/_template", "/_component_template"]
    with shoal.open(tmp_path) as db:
        db.create_index("books", aliases={"a": {"routing": "1"}}).put({"title": "Dune"})
        db.request("POST", f"/{db.create_index('shut').name}/_close")
        db.request("PUT", "/_template/l", {"index_patterns": "l*", "settings": {"priority": 1}})
        db.request("PUT", "/_component_template/c", {"template": {}})
        db.request("PUT", "/_index_template/i", {"index_patterns": "i*", "composed_of": ["c"]})
        both = {"persistent": {"cluster.metadata.a": 1}, "transient": {"cluster.metadata.b": 2}}
        db.request("PUT", "/_cluster/settings", both)
        before = [db.request("GET", path) for path in paths]
    with shoal.open(tmp_path) as db:
        assert [db.request("GET", path) for path in paths] == before
        assert db.request("GET", "/_cluster/settings?flat_settings=true") == {
            "persistent": {"cluster.metadata.a": "1"},
            "transient": {},
        }


def test_a_handle_leaves_alone_a_folder_that_has_taken_the_place_of_its_own(data, tmp_path):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in data.rglob("*")}

    shutil.copytree(data, tmp_path / "backup")
    old = shoal.open(data)
    old.request("PUT", "/books/_settings", {"refresh_interval": -1})
    old["books"].put({"title": "unflushed"})
    shutil.rmtree(data)
    (tmp_path / "backup").rename(data)
    with shoal.open(data) as new:
        new["fresh"].put({}, id="1")
        new["fresh"].flush()
        before = files()
        for refused in (
            lambda: old["books"].put({"title": "lost"}),
            lambda: old["books"].bulk([{"title": "lost"}]),
            lambda: old["other"].get("1"),
            lambda: old.create_index("more"),
            lambda: old.request("DELETE", "/books"),
        ):
            with pytest.raises(shoal.Unavailable, match="deleted or moved while open"):
                refused()
        old.close()
        assert files() == before
    with shoal.open(data) as new:
        assert (new["books"].count(), new["fresh"].count()) == (200, 1)


def test_a_temporary_database_leaves_nothing(tmp_path):
    program = (
        "import shoal; shoal.open()['a'].put({}); db = shoal.open(); db['a'].put({}); db.close()"
    )
    subprocess.run([sys.executable, "-c", program], env={"TMPDIR": tmp_path}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_closed_database_says_so(tmp_path):
    db = shoal.open(tmp_path)
    books = db["books"]
    books.put({}, id="1")
    db.close()
    db.close()
    for call in (
        lambda: books.get("1"),
        lambda: books.put({}),
        books.count,
        books.refresh,
        db.health,
    ):
        with pytest.raises(shoal.Unavailable, match="closed"):
            call()


def test_a_path_that_cannot_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(shoal.Error, match="file"):
        shoal.open(tmp_path / "file")


@pytest.mark.parametrize("path", ["", "http://localhost:9200", "a\0b"])
def test_a_mistaken_path_leaves_no_folder(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(shoal.BadRequest):
        shoal.open(path)
    assert not list(tmp_path.iterdir())


def test_a_folder_with_a_staging_folder_of_its_own_is_not_taken(tmp_path):
    (tmp_path / "staging" / "site").mkdir(parents=True)
    with pytest.raises(shoal.BadRequest, match="use another folder"):
        shoal.open(tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["staging", "site"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shoal.open("~/data").close()
    assert (tmp_path / "data/node").exists()


def test_one_owner_at_a_time(data):
    owner = SingleNodeCoordinator.open(data)
    with pytest.raises(shoal.FolderLocked):
        SingleNodeCoordinator.open(data)
    owner.close()
    SingleNodeCoordinator.open(data).close()


def test_a_forked_child_does_not_keep_the_lock(tmp_path):
    lock = FolderLock(tmp_path)
    ready, child_says = os.pipe()
    child_waits, done = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        lock.release()
        os.write(child_says, b".")
        os.read(child_waits, 1)
        os._exit(0)
    try:
        os.read(ready, 1)
        with pytest.raises(shoal.FolderLocked):
            FolderLock(tmp_path)
        lock._forget()  # As the kernel does when the owner dies.
        FolderLock(tmp_path).release()
    finally:
        os.write(done, b".")
        os.waitpid(child, 0)
        for descriptor in (ready, child_says, child_waits, done):
            os.close(descriptor)


@pytest.mark.parametrize("name", ["node", "state"])
def test_a_missing_or_damaged_file_is_named_and_nothing_is_deleted(data, name):
    files = set(data.rglob("*"))
    flip(data / name, -3)
    with pytest.raises(shoal.Damaged, match=str(data / name)):
        shoal.open(data)
    (data / name).unlink()
    with pytest.raises(shoal.Damaged, match=str(data / name)):
        shoal.open(data)
    assert set(data.rglob("*")) == files - {data / name}


@pytest.mark.parametrize("module", [journal, folder])
def test_a_folder_from_a_later_shoal_is_refused(tmp_path, monkeypatch, module):
    with monkeypatch.context() as later:
        later.setattr(module, "FORMAT", 2)
        shoal.open(tmp_path).close()
    with pytest.raises(shoal.UnsupportedFormat, match=rf"{tmp_path}/node has format 2.*upgrade"):
        shoal.open(tmp_path)


def test_an_index_from_a_later_shoal_is_refused_alone(data, monkeypatch):
    with monkeypatch.context() as later, shoal.open(data) as db:
        later.setitem(index_settings.FORMATS, "index.version.routing", 2)
        db["newer"].put({}, id="1")
    with shoal.open(data) as db:
        with pytest.raises(shoal.UnsupportedFormat, match="upgrade"):
            db["newer"].get("1")
        assert db["books"].get("1")


@pytest.mark.parametrize(
    ("later", "named"),
    [
        ({"tables": {}, "requires": ["teleport"]}, r"feature \[teleport\]"),
        ({"tables": {"roles": {"reader": {}}}}, r"table \[roles\]"),
        ({"tables": {"indices": {"a": {"lifecycle": 1}}}}, "lifecycle"),
    ],
)
def test_a_state_from_a_later_shoal_is_refused_by_name(data, later, named):
    journal = Journal(data / "state")
    journal.read()
    journal.append(json.dumps({"uuid": "u", "version": 99} | later).encode())
    journal.close()
    with pytest.raises(shoal.UnsupportedFormat, match=named):
        shoal.open(data)


def require_feature(segment, feature):
    """Rewrites a segment's table of contents and checksums, as a later shoal would write them."""
    old = segment.read_bytes()
    start, end = struct.unpack("<QQ", old[-20:-4])
    contents = json.loads(old[start:end])
    contents["requires"].append(feature)
    body = old[:start] + json.dumps(contents).encode()
    chunks = (body[at : at + 2**16] for at in range(0, len(body), 2**16))
    tail = b"".join(struct.pack("<I", zlib.crc32(chunk)) for chunk in chunks)
    tail += struct.pack("<QQ", start, len(body))
    segment.write_bytes(body + tail + struct.pack("<I", zlib.crc32(tail)))


def test_a_segment_from_a_later_shoal_is_refused_by_name_and_kept(data):
    segment = max(data.rglob("*.segment"), key=lambda path: path.stat().st_size)
    require_feature(segment, "teleport")
    written = segment.read_bytes()
    named = rf"{segment.name} needs the feature \[teleport\].*upgrade"
    with shoal.open(data) as db:
        with pytest.raises(shoal.UnsupportedFormat, match=named):
            db["books"].get("1")
        with pytest.raises(shoal.UnsupportedFormat, match=named):
            db["books"].force_merge(max_num_segments=1)
        assert db["other"].get("1")
    assert segment.read_bytes() == written


def test_a_damaged_segment_is_named_and_other_indices_serve(data):
    segment = max((path for path in data.rglob("*.segment")), key=lambda path: path.stat().st_size)
    flip(segment, -5)
    with shoal.open(data) as db:
        with pytest.raises(shoal.Damaged, match=segment.name):
            db["books"].get("1")
        with pytest.raises(shoal.Error, match=segment.name):
            db["books"].count()
        assert (db.health("books")["status"], db.health("other")["status"]) == ("red", "yellow")
        assert db["other"].get("1")
        db.request("DELETE", "/books")
    assert not segment.exists()


def test_a_missing_shard_is_not_taken_for_an_empty_one(data):
    for number, shard in enumerate(list(data.glob("indices/*/0"))):
        shard.rename(data.parent / f"moved-{number}")
    with shoal.open(data) as db, pytest.raises(shoal.Damaged, match="indices"):
        db["books"].put({})


def test_every_flipped_bit_and_every_cut_of_the_journal_is_noticed(tmp_path):
    path = tmp_path / "journal"
    Journal.create(path, b"one")
    writer = Journal(path)
    writer.read()
    writer.append(b"two")
    whole = path.read_bytes()
    for at in range(len(whole)):
        flipped = [whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :] for bit in range(8)]
        for content in [whole[:at], *flipped]:
            path.write_bytes(content)
            with pytest.raises(shoal.Damaged):
                Journal(path).read()


def test_a_record_torn_by_a_crash_is_written_over(tmp_path):
    path = tmp_path / "journal"
    Journal.create(path, b"one")
    path.write_bytes(path.read_bytes() + b"half of a long record")
    writer = Journal(path)
    assert writer.read() == [b"one"]
    writer.append(b"two")
    assert Journal(path).read() == [b"one", b"two"]


def test_a_change_costs_what_it_touches_and_the_journal_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(local_store, "_SLACK", 1000)
    path = tmp_path / "state"
    LocalStateStore.create(path, "uuid")
    store = LocalStateStore(path)
    scripts = {f"script-{n}": {"source": "x" * 20} for n in range(20)}
    store.update(lambda state: replace(state, scripts=scripts))
    sizes = []
    for n in range(100):
        last = store.update(lambda state, n=n: state.with_entry("scripts", "script-0", {"n": n}))
        sizes.append(path.stat().st_size)
    assert max(after - before for before, after in pairwise(sizes)) < 100
    assert max(sizes) < 3500
    assert LocalStateStore(path).update(lambda state: state) == last
