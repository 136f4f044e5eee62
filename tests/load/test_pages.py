"""Walks and tables over large values, under a small memory budget."""

import pytest

import shoal
from shoal._core import memory

MB = 2**20


@pytest.fixture
def db(local_db):
    local_db.create_index("a", mappings={"dynamic": False, "properties": {"n": {"type": "long"}}})
    # The first pages are small, so a later one has to shrink.
    local_db["a"].bulk({"n": n, "pad": "x" * (100_000 if n > 1200 else 1)} for n in range(1500))
    local_db["a"].refresh()
    before = memory.limit()
    memory.set_limit(16 * MB)
    yield local_db
    memory.set_limit(before)


def test_a_scan_takes_smaller_pages_and_misses_nothing(db):
    assert [hit.source["n"] for hit in db["a"].scan(sort="n")] == list(range(1500))
    assert sum(1 for _ in db["a"].scan(filter="n:>1200")) == 299


def test_a_change_by_query_takes_smaller_batches(db):
    assert db.request("POST", "/a/_update_by_query")["updated"] == 1500


def test_a_scroll_of_rest_keeps_its_size_since_a_short_page_can_pass_for_the_last(db):
    with pytest.raises(shoal.Overloaded, match="ask for less"):
        db.request("POST", "/a/_search?scroll=1m&size=1000&q=n:>1200")


def test_one_wide_value_does_not_pad_every_row(local_db):
    local_db["t"].bulk({"n": n, "t": "a" * (1 if n else 10_000)} for n in range(100))
    assert (
        len(local_db.request("POST", "/_sql?format=txt", {"query": "SELECT t, n FROM t"})) < 50_000
    )
    for n in range(20):
        patterns = [f"{n}-{'a' * 200}{m}" for m in range(1 if n else 100)]
        local_db.request("PUT", f"/_template/t{n}", {"index_patterns": patterns})
    assert len(local_db.request("GET", "/_cat/templates")) < 50_000
