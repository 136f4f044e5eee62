"""No write is acknowledged into files that were removed or replaced while they were open."""

import os
import shutil

import pytest

import shoal


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def move(path):
    path.rename(path.with_name("moved"))


def replace_by_copy(path):
    copy = path.with_name("copy")
    (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    remove(path)
    copy.rename(path)


@pytest.fixture(params=["request", "async"])
def opened(request, tmp_path):
    with shoal.open(tmp_path) as db:
        settings = {"number_of_replicas": 0, "translog.durability": request.param}
        db.create_index("a", settings=settings | {"refresh_interval": -1}).put({"n": 1}, id="1")
        [translog] = tmp_path.rglob("*.translog")
        db.create_index("b", settings=settings)
        yield db, translog


@pytest.mark.parametrize("harm", [remove, move, replace_by_copy])
@pytest.mark.parametrize("level", ["translog", "shard", "index"])
def test_writes_are_refused_and_health_is_red(opened, harm, level):
    db, translog = opened
    harm({"translog": translog, "shard": translog.parent, "index": translog.parents[1]}[level])
    if harm is move:
        assert db.health()["status"] == "red"
    for write in (lambda: db["a"].put({"n": 2}), lambda: db["a"].bulk([{"n": 2}])):
        with pytest.raises(shoal.Unavailable, match="deleted or moved") as refused:
            write()
        assert not isinstance(refused.value, shoal.OutcomeUnknown)
    assert (db.health("a")["status"], db.health("b")["status"]) == ("red", "green")
    assert db["b"].put({}).result == "created"
    db.request("DELETE", "/a")
    assert db.health()["status"] == "green"


@pytest.mark.parametrize("harm", [remove, lambda path: os.truncate(path, 0)])
@pytest.mark.parametrize("is_noticed", [False, True])
def test_what_a_lost_translog_held_is_saved(opened, tmp_path, harm, is_noticed):
    db, translog = opened
    harm(translog)
    if is_noticed:
        assert db.health()["status"] == "red"
    db.close()
    with shoal.open(tmp_path) as again:
        assert again["a"].put({"n": 2}, id="1").version == 2
