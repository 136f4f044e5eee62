import datetime
import uuid

import numpy as np
import pytest

import shoal


@pytest.fixture
def books(db):
    return db.create_index("books", settings={"refresh_interval": -1})


def test_a_document_through_its_life(books):
    assert books.put({"title": "Dune"}, id="1") == shoal.WriteResult(
        "books", "1", "created", 1, 0, 1
    )
    assert books.get("1") == shoal.Document("books", "1", {"title": "Dune"}, 1, 0, 1)
    assert books.put({"title": "Emma"}, id="1") == shoal.WriteResult(
        "books", "1", "updated", 2, 1, 1
    )
    assert books.delete("1") == shoal.WriteResult("books", "1", "deleted", 3, 2, 1)
    assert books.get("1") is None
    assert books.delete("1").result == "not_found"


def test_a_first_write_makes_the_index_and_its_mapping(db):
    db["books"].put({"title": "Dune", "year": 1965}, refresh=True)
    fields = db.request("GET", "/books/_mapping")["books"]["mappings"]["properties"]
    assert fields["year"] == {"type": "long"}
    assert fields["title"]["fields"]["keyword"]["type"] == "keyword"
    assert db["books"].count("title:dune AND year:1965") == 1


def test_reads_and_deletes_make_no_index(db, books):
    for call in (db["bookz"].get, db["bookz"].delete, db["bookz"].shard_for):
        with pytest.raises(shoal.IndexNotFound, match=r"\[bookz\].*\[books\]") as caught:
            call("1")
        assert (caught.value.type, caught.value.status) == ("index_not_found_exception", 404)
    assert {shard.index for shard in db.shards()} == {"books"}


def test_automatic_ids_differ_and_find_their_documents(db):
    index = db.create_index("things", settings={"number_of_shards": 3})
    ids = [index.put({"n": n}).id for n in range(20)]
    assert [index.get(id).source["n"] for id in ids] == list(range(20))


@pytest.mark.parametrize("id", ["a/b", "a b", "?#%2F", "..", "用户😀", "_search", "x" * 512, 7])
def test_awkward_ids(books, id):
    books.put({"n": 1}, id=id)
    assert books.get(id).id == str(id)


@pytest.mark.parametrize("id", ["", "x" * 513, "\ud800", 1.5, True, b"1"])
def test_bad_ids_are_refused(books, id):
    with pytest.raises(shoal.BadRequest, match="id"):
        books.put({"n": 1}, id=id)


def test_get_sees_a_write_at_once_and_search_after_a_refresh(books):
    books.put({"title": "Dune"}, id="1")
    assert books.get("1")
    assert books.get("1", realtime=False) is None
    assert books.count() == 0
    books.refresh()
    assert books.get("1", realtime=False)
    assert books.count() == 1


@pytest.mark.parametrize("refresh", [True, "wait_for"])
def test_a_write_can_wait_until_it_is_visible(db, refresh):
    index = db.create_index("books", settings={"refresh_interval": "50ms"})
    index.put({"n": 1}, id="1", refresh=refresh)
    assert index.count("n:1") == 1
    index.update("1", {"n": 2}, refresh=refresh)
    assert index.count("n:2") == 1
    index.delete("1", refresh=refresh)
    assert index.count() == 0


def test_create_only(books):
    books.put({"n": 1}, id="1", op_type="create")
    with pytest.raises(shoal.Conflict):
        books.put({"n": 2}, id="1", op_type="create")
    assert books.get("1").source == {"n": 1}


def test_compare_and_set(books):
    first = books.put({"n": 1}, id="1")
    seen = {"if_seq_no": first.seq_no, "if_primary_term": first.primary_term}
    books.put({"n": 2}, id="1", **seen)
    with pytest.raises(shoal.Conflict):
        books.put({"n": 3}, id="1", **seen)
    with pytest.raises(shoal.Conflict):
        books.update("1", {"n": 3}, **seen)
    with pytest.raises(shoal.Conflict):
        books.delete("1", **seen)
    assert books.get("1").source == {"n": 2}


def test_external_versions(books):
    assert books.put({"n": 1}, id="1", version=5, version_type="external").version == 5
    with pytest.raises(shoal.Conflict):
        books.put({"n": 2}, id="1", version=5, version_type="external")
    assert books.put({"n": 3}, id="1", version=5, version_type="external_gte").version == 5
    assert books.delete("1", version=9, version_type="external").version == 9
    with pytest.raises(shoal.Conflict):
        books.put({"n": 4}, id="1", version=8, version_type="external")


@pytest.mark.parametrize(
    "options",
    [
        {"if_seq_no": 0},
        {"if_primary_term": 1},
        {"if_seq_no": -1, "if_primary_term": 1},
        {"version": 1},
        {"version_type": "external"},
        {"version": 2**70, "version_type": "external"},
        {"version": 1, "version_type": "newest"},
        {"op_type": "delete"},
        {"refresh": "soon"},
    ],
    ids=str,
)
def test_options_that_make_no_sense_are_refused(books, options):
    with pytest.raises(shoal.BadRequest):
        books.put({"n": 1}, id="1", **options)
    assert books.get("1") is None


def test_update_merges_objects_and_replaces_the_rest(books):
    books.put({"a": {"x": 1, "y": 2}, "tags": ["p", "q"]}, id="1")
    assert books.update("1", {"a": {"y": 3}, "tags": ["r"], "new": True}).result == "updated"
    assert books.get("1").source == {"a": {"x": 1, "y": 3}, "tags": ["r"], "new": True}


def test_an_update_that_changes_nothing_writes_nothing(books):
    books.put({"n": 1}, id="1")
    assert books.update("1", {"n": 1}) == shoal.WriteResult("books", "1", "noop", 1, 0, 1)
    assert books.update("1", {"n": 1}, detect_noop=False).version == 2


def test_updating_a_missing_document(books):
    with pytest.raises(shoal.DocumentMissing):
        books.update("1", {"n": 1})
    assert books.update("1", {"n": 1}, upsert={"n": 0}).result == "created"
    assert books.update("2", {"n": 1}, doc_as_upsert=True).result == "created"
    assert [books.get(id).source for id in "12"] == [{"n": 0}, {"n": 1}]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (False, {}),
        ("n", {"n": 1}),
        (["a.x", "n"], {"a": {"x": 1}, "n": 1}),
        ({"includes": "a", "excludes": ["*.x"]}, {"a": {"y": 2}}),
    ],
)
def test_get_narrows_the_source(books, source, expected):
    books.put({"a": {"x": 1, "y": 2}, "n": 1}, id="1")
    assert books.get("1", source=source).source == expected


def test_values_that_json_lacks(books):
    key = uuid.UUID(int=1)
    at = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
    books.put({"at": at, "key": key, "n": np.int64(3), "xs": np.array([0.5])}, id=np.int64(1))
    expected = {"at": "2024-03-01T00:00:00Z", "key": str(key), "n": 3, "xs": [0.5]}
    assert books.get("1").source == expected


@pytest.mark.parametrize("document", [[1], "text", None, {"x": object()}, {"x": "\ud800"}])
def test_what_is_not_a_document_is_refused(books, document):
    with pytest.raises(shoal.BadRequest):
        books.put(document, id="1")


def test_a_value_of_the_wrong_type_names_its_field_and_changes_nothing(db, books):
    books.put({"year": 1965}, id="1")
    with pytest.raises(shoal.BadRequest, match="year"):
        books.put({"other": 1, "year": "soon"}, id="1")
    assert books.get("1").source == {"year": 1965}
    assert list(db.request("GET", "/books/_mapping")["books"]["mappings"]["properties"]) == ["year"]


def test_mget_keeps_its_order_and_fails_one_document_at_a_time(db, books):
    books.bulk([{"id": "a"}, {"id": "b"}], id_field="id")
    wanted = [{"_id": "b"}, {"_id": "a", "_index": "missing"}, {"_id": "c"}, {"_id": "a"}]
    docs = db.request("POST", "/books/_mget", {"docs": wanted})["docs"]
    assert [(doc["_id"], doc.get("found")) for doc in docs] == [
        ("b", True),
        ("a", None),
        ("c", False),
        ("a", True),
    ]
    assert docs[1]["error"]["type"] == "index_not_found_exception"


def test_ids_and_conditions_of_other_types(db):
    id = uuid.uuid4()
    first = db["things"].put({"id": id}, id=id)
    at = {"if_seq_no": np.int64(first.seq_no), "if_primary_term": np.int32(first.primary_term)}
    db["things"].update(id, {"n": 1}, **at)
    assert db["things"].get(str(id)).source == {"id": str(id), "n": 1}
    with pytest.raises(shoal.BadRequest, match="version"):
        db["things"].put({}, id=id, version=True, version_type="external")


def test_a_document_may_begin_with_a_byte_order_mark(db):
    db.request("PUT", "/things/_doc/1", '\ufeff{"n": 1}')
    assert db["things"].get(1).source == {"n": 1}


def test_every_item_of_a_bulk_names_its_index_and_counts_its_copies(db):
    db["things"].put({}, id=1)
    lines = [{"index": {"_id": ""}}, {}, {"index": {"_id": "", "_index": "other"}}, {}]
    lines += [{"update": {"_id": "1"}}, {"doc": {}}]
    answer = db.request("POST", "/things/_bulk", lines)
    items = [item for entry in answer["items"] for item in entry.values()]
    assert [item["_index"] for item in items] == ["things", "other", "things"]
    assert (items[2]["result"], items[2]["_shards"]["successful"]) == ("noop", 1)


def test_a_bulk_item_fails_as_the_single_write_does(db):
    things = db.create_index("things", settings={"number_of_shards": 3})
    things.bulk([{"id": id} for id in range(6)], id_field="id")
    lines = [line for id in range(6) for line in ({"create": {"_id": id}}, {})]
    lines += [{"update": {"_id": "absent"}}, {"doc": {}}]
    answer = db.request("POST", "/things/_bulk", lines)
    errors = [item["error"] for entry in answer["items"] for item in entry.values()]
    assert [error["shard"] for error in errors] == [
        str(things.shard_for(id)) for id in (*range(6), "absent")
    ]
    with pytest.raises(shoal.Conflict) as conflict:
        things.put({}, id=0, op_type="create")
    with pytest.raises(shoal.DocumentMissing) as missing:
        things.update("absent", {})
    assert (errors[0], errors[-1]) == (conflict.value.to_json(), missing.value.to_json())
    assert errors[0].keys() == {"type", "reason", "index", "index_uuid", "shard"}


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda books: books.search({"query": {"match_all": {}}}), "query itself"),
        (lambda books: books.count(filter={"query": {"match_all": {}}}), "query itself"),
        (lambda books: books.search(routing=1.5), "routing"),
        (lambda books: books.search(preference=1), "preference"),
        (lambda books: list(books.scan(scroll=60)), "scroll"),
        (lambda books: books.bulk([{}], on_error="ignore"), "on_error"),
        (lambda books: books.load([], on_error="ignore"), "on_error"),
        (lambda books: shoal.open(__file__), "is a file"),
    ],
)
def test_a_likely_mistake_is_named(books, mistake, named):
    with pytest.raises(shoal.BadRequest, match=named):
        mistake(books)


def test_fields_outside_properties_are_pointed_there(db):
    with pytest.raises(shoal.BadRequest, match=r"\[title\]; a field goes inside \[properties\]"):
        db.create_index("new", mappings={"title": {"type": "text"}})


def test_a_versioned_delete_that_comes_first_keeps_an_older_write_out(db):
    assert db["new"].delete(1, version=5, version_type="external").result == "not_found"
    with pytest.raises(shoal.Conflict):
        db["new"].put({}, id=1, version=4, version_type="external")


def test_get_can_demand_a_version(db, books):
    books.put({}, id=1)
    assert db.request("GET", "/books/_doc/1?version=1")["found"]
    with pytest.raises(shoal.Conflict, match="version 1, not 2"):
        db.request("GET", "/books/_doc/1?version=2")
