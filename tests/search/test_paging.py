"""Scrolls, points in time and `scan`."""

import pytest

import shoal


def ids(answer):
    return [int(hit["_id"]) for hit in answer["hits"]["hits"]]


def start(db, body, keep_alive="1m"):
    return db.request("POST", "/rows/_search", body, params={"scroll": keep_alive})


def turn(db, page):
    return db.request("POST", "/_search/scroll", {"scroll_id": page["_scroll_id"]})


def open_pit(db):
    return {"id": db.request("POST", "/rows/_pit", params={"keep_alive": "1m"})["id"]}


def churn(rows):
    rows.delete(15)
    rows.put({"n": 99, "tens": 9}, id=16)
    rows.force_merge(1)


@pytest.mark.parametrize("sort", ["_doc", "_score", "tens", {"n": "desc"}])
@pytest.mark.parametrize("size", [3, 20, 1000])
def test_scan_gives_each_match_once_as_it_was(rows, sort, size):
    expected = [hit.source for hit in rows.search(sort=sort, size=20).hits]
    hits = rows.scan(sort=sort, size=size)
    seen = [next(hits).source]
    churn(rows)
    assert seen + [hit.source for hit in hits] == expected


@pytest.mark.parametrize("field", ["_id", "n"])
def test_slices_share_out_the_matches(rows, field):
    slices = [{"id": id, "max": 3, "field": field} for id in range(3)]
    parts = [[int(hit.id) for hit in rows.scan(slice=part, size=4)] for part in slices]
    assert sorted(n for part in parts for n in part) == list(range(20))
    assert all(parts)


def test_a_scroll_ends_in_empty_pages_until_it_is_cleared(db, rows):
    pages = [start(db, {"size": 12, "sort": "n"})]
    pages += [turn(db, pages[0]), turn(db, pages[0])]
    assert [ids(page) for page in pages] == [list(range(12)), list(range(12, 20)), []]
    assert {page["hits"]["total"]["value"] for page in pages} == {20}
    cleared = db.request("DELETE", "/_search/scroll", {"scroll_id": pages[0]["_scroll_id"]})
    assert cleared == {"succeeded": True, "num_freed": 3}
    with pytest.raises(shoal.NotFound):
        turn(db, pages[0])


def test_a_scroll_ends_with_its_time_or_its_index(db, rows):
    expired, orphaned = start(db, {}, keep_alive="0s"), start(db, {})
    with pytest.raises(shoal.NotFound, match="expired"):
        turn(db, expired)
    db.request("DELETE", "/rows")
    with pytest.raises(shoal.NotFound):
        turn(db, orphaned)


def test_open_scrolls_are_limited_and_an_abandoned_scan_frees_its_own(db, rows):
    db.request("PUT", "/_cluster/settings", {"transient": {"search.max_open_scroll_context": 1}})
    hits = rows.scan(size=1)
    next(hits)
    with pytest.raises(shoal.Overloaded, match="max_open_scroll_context"):
        start(db, {})
    del hits
    assert len(ids(start(db, {}))) == 10
    with pytest.raises(shoal.BadRequest, match="max_keep_alive"):
        start(db, {}, keep_alive="25h")


def test_changes_by_query_keep_within_a_lowered_keep_alive(db, rows):
    db.request("PUT", "/_cluster/settings", {"transient": {"search.max_keep_alive": "5m"}})
    count = rows.count()
    answer = db.request("POST", "/rows/_update_by_query", params={"scroll_size": count // 2})
    assert answer["updated"] == count > 0


@pytest.mark.parametrize("longest", ["-1", "0s"])
def test_a_keep_alive_that_would_refuse_every_scroll_is_refused(db, longest):
    with pytest.raises(shoal.BadRequest, match="more than 0"):
        db.request("PUT", "/_cluster/settings", {"transient": {"search.max_keep_alive": longest}})


@pytest.mark.parametrize(
    "body", [{"from": 1}, {"size": 0}, {"track_total_hits": 5}, {"collapse": {"field": "n"}}]
)
def test_what_a_scroll_refuses(db, rows, body):
    with pytest.raises(shoal.BadRequest, match=next(iter(body))):
        start(db, body)


def test_a_point_in_time_breaks_ties_so_that_pages_lose_nothing(db, rows):
    body, seen = {"pit": open_pit(db), "sort": "tens", "size": 3}, []
    churn(rows)
    while (page := db.request("POST", "/_search", body))["hits"]["hits"]:
        assert page["pit_id"] == body["pit"]["id"]
        seen += ids(page)
        body["search_after"] = page["hits"]["hits"][-1]["sort"]
    assert (sorted(seen[:10]), sorted(seen[10:])) == (list(range(10)), list(range(10, 20)))
    assert ids(db.request("POST", "/_search", body | {"search_after": [0]})) == seen[10:13]


def test_a_point_in_time_takes_no_index_and_can_be_closed(db, rows):
    pit = open_pit(db)
    with pytest.raises(shoal.BadRequest, match="an index"):
        db.request("POST", "/rows/_search", {"pit": pit})
    assert db.request("DELETE", "/_pit", pit) == {"succeeded": True, "num_freed": 3}
    with pytest.raises(shoal.NotFound):
        db.request("POST", "/_search", {"pit": pit})


def test_a_scroll_cannot_ask_for_the_request_cache(db, rows):
    with pytest.raises(shoal.BadRequest, match="request_cache"):
        db.request("POST", "/rows/_search?scroll=1m&request_cache=true")
