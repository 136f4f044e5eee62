"""A handle's searches see its own writes, and changes by query see everyone's."""

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shoal

SEARCHES = {
    "search": lambda db, name: [hit.source["n"] for hit in db[name].search().hits],
    "brief": lambda db, name: [int(hit.id) for hit in db[name].search(source=False).hits],
    "count": lambda db, name: [n for n in range(4) if db[name].count(f"n:{n}")],
    "scan": lambda db, name: [hit.source["n"] for hit in db[name].scan()],
    "search_many": lambda db, name: [int(id) for id in db[name].search_many(["*"]).ids[0] if id],
    "values": lambda db, name: list(db[name].values("n")),
    "sql": lambda db, name: [n for (n,) in db.sql(f'SELECT n FROM "{name}"').rows],
}


def near_real_time(db, name):
    return db.request("GET", f"/{name}/_count")["count"]


def refreshes(db, name):
    return db.request("GET", f"/{name}/_stats/refresh")["_all"]["total"]["refresh"]["total"]


@pytest.mark.parametrize("name", ["books", "shelf", "bo*"])
@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_sees_every_kind_of_write(db, tmp_path, search, name):
    def seen():
        return sorted(SEARCHES[search](db, name))

    books = db.create_index("books", settings={"number_of_shards": 2}, aliases={"shelf": {}})
    books.put({"n": 0}, id="0")
    assert seen() == [0]
    db["shelf"].bulk([{"n": 1}], id_field="n")
    assert seen() == [0, 1]
    books.update("2", {"n": 2}, doc_as_upsert=True)
    assert seen() == [0, 1, 2]
    db["shelf"].delete("0")
    assert seen() == [1, 2]
    (tmp_path / "more.jsonl").write_text('{"n": 3}\n')
    books.load(tmp_path / "more.jsonl", id_field="n", refresh=False)
    assert seen() == [1, 2, 3]
    db.request("POST", "/_bulk", [{"index": {"_index": "shelf", "_id": "0"}}, {"n": 0}])
    assert seen() == [0, 1, 2, 3]
    db.request("POST", "/books/_delete_by_query", params={"q": "n:>1"})
    assert seen() == [0, 1]


def test_a_write_is_seen_where_a_pipeline_sends_it(db):
    moving = {"processors": [{"set": {"field": "_index", "value": "there"}}]}
    db.request("PUT", "/_ingest/pipeline/move", moving)
    there = db.create_index("there")
    here = db.create_index("here", settings={"default_pipeline": "move"})
    assert there.count() == 0
    here.put({"n": 1})
    assert there.count() == 1
    here.bulk([{"n": 2}])
    assert (here.count(), there.count()) == (0, 2)


def test_what_a_failed_bulk_kept_is_seen(db):
    with pytest.raises(shoal.BulkError):
        db["books"].bulk([{"n": 1}, {"n": "many"}])
    assert db["books"].count() == 1


def test_a_finished_task_is_seen(db):
    db["old"].bulk({"n": n} for n in range(4))
    new = db.create_index("new")
    body = {"source": {"index": "old", "size": 1}, "dest": {"index": "new"}}
    params = {"wait_for_completion": False, "requests_per_second": 0.001}
    task = db.request("POST", "/_reindex", body, params=params)["task"]
    db.request("POST", f"/_reindex/{task}/_rethrottle", params={"requests_per_second": -1})
    assert new.count() <= 4
    db.request("GET", f"/_tasks/{task}", params={"wait_for_completion": True})
    assert new.count() == 4


def test_threads_see_their_own_writes_and_each_others(db):
    books = db.create_index("books", mappings={"properties": {"n": {"type": "long"}}})

    def put_and_find(n):
        books.put({"n": n})
        return books.count(f"n:{n}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(put_and_find, range(200))) == [1] * 200
        pool.submit(books.put, {"n": 200}).result()
    assert books.count() == 201


@pytest.mark.parametrize("interval", ["-1", "1h"])
def test_an_index_that_sets_its_interval_is_obeyed(db, interval):
    slow = db.create_index("both-slow", settings={"refresh_interval": interval})
    slow.put({"n": 1})
    db["both-plain"].put({"n": 1})
    assert (db["both-*"].count(), slow.count()) == (1, 0)
    db.request("PUT", "/both-slow/_settings", {"refresh_interval": None})
    assert slow.count() == 1


def test_searches_refresh_once_for_a_run_of_writes(db):
    db["books"].put({"n": 1})
    assert db["books"].count() == 1
    before = refreshes(db, "books")
    for name in ("books", "b*", "*") * 5:
        db["other"].put({"n": 1})
        db[name].count()
    assert refreshes(db, "books") == before


def test_only_the_indices_written_and_searched_are_refreshed(local_db, monkeypatch):
    asked = []
    db = local_db
    mine, _ = db.create_index("mine"), db.create_index("theirs")
    monkeypatch.setattr(
        "shoal._actions.indices.visibility._refresh_behind",
        lambda _, indices: asked.extend(index.name for index in indices),
    )
    db["*"].count()
    mine.put({"n": 1})
    db["theirs"].count()
    near_real_time(db, "mine")
    assert asked == []
    db["*"].count()
    db["*"].count()
    assert asked == ["mine"]


def test_writes_to_very_many_indices_are_seen(local_db, monkeypatch):
    monkeypatch.setattr("shoal._backends.own_writes._MOST_NAMES", 3)
    for round in (1, 2):
        for number in range(8):
            local_db[f"day-{number}"].put({"n": round})
        assert [local_db[f"day-{number}"].count() for number in range(8)] == [round] * 8


def test_putting_and_searching_in_turn_leaves_few_segments(local_db):
    books = local_db["books"]
    for n in range(300):
        books.put({"n": n})
        assert books.count() == n + 1
    stats = local_db.request("GET", "/books/_stats/segments")
    assert stats["_all"]["total"]["segments"]["count"] <= 45


def test_a_second_handle_sees_its_writes_behind_an_alias_that_the_first_moves(tmp_path):
    with shoal.open(tmp_path / "data") as owner, shoal.open(tmp_path / "data") as second:
        owner.create_index("v1", aliases={"live": {}})
        second["v2"].put({"n": 1})
        assert second["live"].count() == 0
        owner.request("PUT", "/v2/_alias/live")
        assert second["live"].count() == 1
        second["v2"].put({"n": 2})
        assert second["live"].count() == 2


def test_a_handle_that_has_written_still_closes_when_it_is_dropped():
    gc.disable()
    try:
        db = shoal.open()
        db["books"].put({"n": 1})
        assert db["books"].count() == 1
        [node] = db.request("GET", "/_nodes/settings")["nodes"].values()
        del db
        assert not Path(node["settings"]["path"]["data"]).exists()
    finally:
        gc.enable()


@pytest.mark.parametrize(("interval", "copied"), [("1h", 2), ("-1", 1)])
def test_a_reindex_starts_from_every_write_unless_refreshing_is_off(db, interval, copied):
    old = db.create_index("old", settings={"refresh_interval": interval}, aliases={"live": {}})
    old.put({"n": 1}, id="a", refresh=True)
    old.put({"n": 2}, id="a")
    db.request("POST", "/_reindex", {"source": {"index": "live"}, "dest": {"index": "new"}})
    assert db["new"].get("a").source == {"n": copied}


@pytest.mark.parametrize(("route", "count"), [("update", "updated"), ("delete", "deleted")])
def test_a_change_by_query_starts_from_every_write(db, route, count):
    books = db.create_index("books", settings={"refresh_interval": "1h", "number_of_shards": 2})
    books.put({"n": 1}, id="a", refresh=True)
    books.bulk([{"id": id, "n": 2} for id in "abc"], id_field="id")
    assert near_real_time(db, "books") == 1
    answer = db.request("POST", f"/books/_{route}_by_query", params={"q": "n:2", "slices": 2})
    assert (answer[count], answer["version_conflicts"]) == (3, 0)
