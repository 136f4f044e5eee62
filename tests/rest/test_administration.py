"""Options of the administration routes that are decided in the route table."""

import pytest

import shoal


def test_open_scrolls_are_counted(db):
    def open_contexts():
        indices = db.request("GET", "/_stats/search")["indices"]
        return [indices[name]["total"]["search"]["open_contexts"] for name in "ab"]

    db["a"].put({}, refresh=True)
    db.create_index("b")
    scroll = db.request("GET", "/a/_search?scroll=1m")["_scroll_id"]
    assert open_contexts() == [1, 0]
    db.request("DELETE", "/_search/scroll", {"scroll_id": scroll})
    assert open_contexts() == [0, 0]


def test_a_block_is_added_and_removed(db):
    db.create_index("a")
    db.request("PUT", "/a/_block/write")
    with pytest.raises(shoal.Error, match="block"):
        db["a"].put({})
    assert db.request("DELETE", "/a/_block/write")["indices"] == [{"name": "a", "unblocked": True}]
    assert db.request("POST", "/a/_doc?require_data_stream=false", {})["result"] == "created"


def test_the_url_sorts_a_deletion(db):
    db["a"].bulk([{"n": n} for n in range(5)], id_field="n", refresh=True)
    db.request("POST", "/a/_delete_by_query?q=*&sort=n:desc&max_docs=2&refresh")
    assert sorted(hit.id for hit in db["a"].scan()) == ["0", "1", "2"]
