import threading

import pytest

import shoal


def act(db, *actions):
    return db.request("POST", "/_aliases", {"actions": actions})


def aliases(db):
    return {index: entry["aliases"] for index, entry in db.request("GET", "/_alias").items()}


def add(index, alias, **options):
    return {"add": {"index": index, "alias": alias, **options}}


def remove(index, alias, **options):
    return {"remove": {"index": index, "alias": alias, **options}}


@pytest.fixture
def db(db):
    for name in ("v1", "v2"):
        db[name].bulk([{"team": 1}, {"team": 2}, {"team": 3}], refresh=True)
    return db


def test_no_search_sees_a_swap_half_done(db):
    act(db, add("v1", "live"))

    def swap():
        for old, new in [("v1", "v2"), ("v2", "v1")] * 10:
            act(db, remove(old, "live"), add(new, "live"))

    swapper = threading.Thread(target=swap)
    swapper.start()
    counts = {db["live"].count()}
    while swapper.is_alive():
        counts.add(db["live"].count())
    assert counts == {3}


@pytest.mark.parametrize(
    "bad",
    [
        add("v3", "live"),
        add("v2", "v1"),
        add("v2", "a*"),
        add("v*", "both", is_write_index=True),
        add("v2", "both", index_routing="a,b"),
        remove("v2", "none", must_exist=True),
        {"rename": {}},
    ],
    ids=str,
)
def test_one_bad_action_undoes_all(db, bad):
    with pytest.raises(shoal.Error):
        act(db, add("v1", "live"), bad)
    assert aliases(db) == {"v1": {}, "v2": {}}


def test_filters_narrow_a_search_and_several_add_up(db):
    act(db, *(add("v1", f"team{n}", filter={"term": {"team": n}}) for n in (1, 2)))
    counts = [db[name].count() for name in ("team1", "team*", "team1,v1", "team1,v2", "*")]
    assert counts == [1, 2, 3, 4, 6]


def test_writes_need_one_write_index(db):
    act(db, add("v*", "both"))
    with pytest.raises(shoal.BadRequest, match="write index"):
        db["both"].put({})
    act(db, add("v2", "both", is_write_index=True))
    assert db["both"].put({}, id="1").index == "v2"
    with pytest.raises(shoal.BadRequest, match="2 indices"):
        db["both"].get("1")


def test_an_alias_routes_writes_reads_and_searches(db):
    orders = db.create_index(
        "orders", settings={"number_of_shards": 3}, aliases={"a": {"routing": "a"}}
    )
    orders.put({}, id="2")
    db["a"].put({}, id="1")
    db["a"].bulk([{"id": "3"}], id_field="id", refresh=True)
    orders.refresh()
    assert [orders.get(id, routing="a").routing for id in "13"] == ["a", "a"]
    assert db["a"].get("3")
    assert (db["a"].count(), orders.count()) == (2, 3)
    with pytest.raises(shoal.BadRequest, match="routes"):
        db["a"].put({}, routing="b")


def test_an_alias_can_replace_an_index_in_one_step(db):
    act(db, add("v2", "v1"), {"remove_index": {"index": "v1"}})
    assert aliases(db) == {"v2": {"v1": {}}}


def test_rollover_moves_the_alias_once_a_condition_holds(db):
    db.create_index("logs-9", aliases={"logs": {"is_write_index": True}, "other": {}})

    def roll(**conditions):
        return db.request("POST", "/logs/_rollover", {"conditions": conditions})

    db["logs"].put({}, refresh=True)
    assert not roll(max_docs=2, max_age="1d")["rolled_over"]
    assert not roll(max_docs=1, min_age="1d")["rolled_over"]
    assert roll(max_docs=1, max_age="1d")["conditions"] == {
        "[max_docs: 1]": True,
        "[max_age: 1d]": False,
    }
    assert db["logs"].put({}, refresh=True).index == "logs-000010"
    assert db["logs"].count() == 2


def test_rollover_takes_a_plain_alias_off_the_old_index(db):
    act(db, add("v1", "live"))
    with pytest.raises(shoal.BadRequest, match="name the new index"):
        db.request("POST", "/live/_rollover")
    assert not db.request("POST", "/live/_rollover/v3?dry_run=true")["rolled_over"]
    db.request("POST", "/live/_rollover/v3")
    assert aliases(db) == {"v1": {}, "v2": {}, "v3": {"live": {}}}
