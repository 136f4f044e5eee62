"""Ordinary text over as many fields as an index may have."""

import pytest

import shoal
from shoal._core import memory

WORDS = [f"w{n}" for n in range(12)]
TEXT = " ".join(WORDS)


@pytest.fixture(scope="module")
def wide():
    with shoal.open() as db:
        fields = {f"f{n}": {"type": "text"} for n in range(1000)}
        index = db.create_index(
            "wide", mappings={"properties": fields}, settings={"number_of_shards": 2}
        )
        index.put({"f999": TEXT}, id="all")
        index.put({"f0": "w3"}, id="one")
        index.put(dict.fromkeys(fields, "other"), id="none")
        index.refresh()
        db.create_index("narrow").put({"f0": "w3"}, refresh=True)
        yield db


@pytest.fixture
def budget():
    before = memory.limit()
    yield memory.set_limit
    memory.set_limit(before)


@pytest.mark.parametrize("search_type", ["query_then_fetch", "dfs_query_then_fetch"])
@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"query_string": {"query": TEXT}}, {"all", "one"}),
        ({"simple_query_string": {"query": TEXT, "default_operator": "and"}}, {"all"}),
        ({"multi_match": {"query": TEXT, "type": "most_fields"}}, {"all", "one"}),
        ({"multi_match": {"query": TEXT, "type": "cross_fields", "operator": "and"}}, {"all"}),
        ({"match": {"f999": " ".join(f"w{n}" for n in range(5000))}}, {"all"}),
    ],
)
def test_text_is_found_in_any_of_a_thousand_fields(wide, query, ids, search_type):
    found = wide.request("POST", f"/wide/_search?search_type={search_type}", {"query": query})
    assert {hit["_id"] for hit in found["hits"]["hits"]} == ids


@pytest.mark.parametrize("least", [2, 3, 8, 11, 12, 13])
def test_a_minimum_of_many_clauses(wide, least):
    match = {"query": " ".join(f"w{n}" for n in range(2000)), "minimum_should_match": least}
    assert wide["wide"].count({"match": {"f999": match}}) == (least <= len(WORDS))


def test_of_many_named_clauses_the_last_with_each_name_counts(wide):
    should = [{"term": {"f999": {"value": f"w{n}", "_name": f"n{n}"}}} for n in range(3000)]
    should.append({"term": {"f999": {"value": "absent", "_name": "n0"}}})
    found = wide.request("POST", "/wide/_search", {"query": {"bool": {"should": should}}})
    assert found["hits"]["hits"][0]["matched_queries"] == [f"n{n}" for n in range(1, len(WORDS))]


def test_past_the_limit_no_index_gives_a_part_of_the_answer(wide, budget):
    budget(64 * 2**20)
    body = {"query": {"query_string": {"query": TEXT}}}
    with pytest.raises(shoal.BadRequest, match="64 MB allows 8192"):
        wide.request("POST", "/wide,narrow/_search?allow_partial_search_results=true", body)
