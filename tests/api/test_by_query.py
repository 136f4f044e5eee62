import pytest

import shoal


@pytest.fixture
def things(db):
    index = db.create_index("things", settings={"number_of_shards": 2, "refresh_interval": -1})
    index.bulk(({"id": n, "odd": n % 2 == 1} for n in range(9)), id_field="id")
    index.put({"id": 9, "odd": True}, id=9, routing="elsewhere")
    index.refresh()
    return index


ODD = {"query": {"term": {"odd": True}}}


@pytest.mark.parametrize("options", ["", "scroll_size=2", "slices=3"])
def test_delete_by_query(db, things, options):
    answer = db.request("POST", f"/things/_delete_by_query?refresh=true&{options}", ODD)
    assert (answer["total"], answer["deleted"], answer["failures"]) == (5, 5, [])
    assert sorted(hit.source["id"] for hit in things.search("*").hits) == [0, 2, 4, 6, 8]


def test_delete_by_query_needs_a_query_and_obeys_max_docs(db, things):
    with pytest.raises(shoal.BadRequest, match="query"):
        db.request("POST", "/things/_delete_by_query", {})
    answer = db.request("POST", "/things/_delete_by_query?max_docs=3&scroll_size=2&refresh", ODD)
    assert (answer["deleted"], answer["batches"], things.count()) == (3, 2, 7)


def test_a_document_changed_since_the_search_is_left_alone(db, things):
    things.put({"odd": False}, id=1)
    answer = db.request("POST", "/things/_delete_by_query?conflicts=proceed", ODD)
    assert (answer["deleted"], answer["version_conflicts"]) == (4, 1)
    assert things.get(1).source == {"odd": False}
    with pytest.raises(shoal.Conflict):
        db.request("POST", "/things/_delete_by_query", ODD)


def test_update_by_query_indexes_new_fields(db, things):
    fields = {"properties": {"id": {"type": "long", "fields": {"text": {"type": "keyword"}}}}}
    db.request("PUT", "/things/_mapping", fields)
    assert db.request("POST", "/things/_update_by_query?refresh=true", ODD)["updated"] == 5
    assert (things.count("id.text:*"), things.count()) == (5, 10)


def test_scripts_are_refused_by_name(db, things):
    with pytest.raises(shoal.BadRequest, match="script"):
        db.request("POST", "/things/_update_by_query", {"script": "ctx._source.n = 1"})


def reindex(db, source=None, dest=None, query="refresh=true", **rest):
    source, dest = {"index": "things", **(source or {})}, {"index": "copy", **(dest or {})}
    return db.request("POST", f"/_reindex?{query}", {"source": source, "dest": dest, **rest})


def test_reindex_keeps_ids_and_routing(db, things):
    assert reindex(db, ODD | {"_source": ["id"], "size": 2})["created"] == 5
    copied = db["copy"].get(9, routing="elsewhere")
    assert (copied.source, copied.routing) == ({"id": 9}, "elsewhere")
    answer = reindex(db, dest={"op_type": "create"}, conflicts="proceed")
    assert (answer["created"], answer["version_conflicts"]) == (5, 5)


def test_reindex_carries_versions_and_sources_with_line_breaks(db, things):
    db.request("PUT", "/things/_doc/0?refresh=true", '{\n "id": 0,\r\n "big": 1.10\n}')
    reindex(db, dest={"version_type": "external", "routing": "discard"})
    assert (db["copy"].get(0).version, db["copy"].get(0).source) == (2, {"id": 0, "big": 1.1})
    assert db["copy"].get(9).routing is None


@pytest.mark.parametrize(
    ("source", "dest", "named"),
    [
        ({"index": "thing*"}, {"index": "things"}, "reads"),
        ({"remote": {"host": "http://localhost:1"}}, {}, "remote"),
        ({}, {"routing": "other"}, "routing"),
    ],
)
def test_reindex_refusals(db, things, source, dest, named):
    with pytest.raises(shoal.BadRequest, match=named):
        reindex(db, source, dest)


def test_a_background_task_can_be_sped_up_or_cancelled(db, things):
    def slow():
        query = "wait_for_completion=false&requests_per_second=0.0001"
        return reindex(db, {"size": 1}, query=query)["task"]

    def outcome(task):
        return db.request("GET", f"/_tasks/{task}?wait_for_completion=true")["response"]

    task = slow()
    assert not db.request("GET", f"/_tasks/{task}")["completed"]
    db.request("POST", f"/_tasks/{task}/_cancel")
    assert outcome(task)["created"] <= 1

    task = slow()
    db.request("POST", f"/_reindex/{task}/_rethrottle?requests_per_second=-1")
    assert outcome(task)["created"] + outcome(task)["updated"] == 10


def test_a_query_in_the_url_does_not_replace_that_of_the_body(db):
    db["pair"].bulk([{"n": 1}, {"n": 2}])
    with pytest.raises(shoal.BadRequest, match=r"\[q\]"):
        db.request("POST", "/pair/_delete_by_query?q=*", {"query": {"term": {"n": 1}}})
    assert db["pair"].count() == 2
