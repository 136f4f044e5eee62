import pytest

import shoal

BY_NUMBER = {"function_score": {"field_value_factor": {"field": "n"}}}


def ranking(found):
    return [(hit.id, hit.score) for hit in found.hits]


def numbers(found):
    return [int(hit.id) for hit in found.hits]


@pytest.mark.parametrize(
    ("options", "expected", "total"),
    [
        ({"size": 3}, [19, 18, 17], 20),
        ({"size": 2, "from_": 17}, [2, 1], 20),
        ({"from_": 20}, [], 20),
        ({"size": 0}, [], 20),
        ({"size": 1, "track_total_hits": False}, [19], None),
        ({"size": 1, "track_total_hits": 5}, [19], 5),
        ({"size": 1, "track_total_hits": 50}, [19], 20),
        ({"size": 2, "filter": "tens:0"}, [9, 8], 10),
        ({"filter": ["tens:0", {"range": {"n": {"gt": 7}}}]}, [9, 8], 2),
        ({"size": 2, "post_filter": {"term": {"tens": 0}}}, [9, 8], 10),
        ({"size": 2, "min_score": 16}, [19, 18], 4),
        ({"min_score": 18, "sort": "n"}, [18, 19], 2),
        ({"collapse": {"field": "tens"}}, [19, 9], 20),
        ({"size": 2, "sort": "_score", "search_after": [7]}, [6, 5], 20),
        ({"size": 1, "timeout": "1h"}, [19], 20),
    ],
)
@pytest.mark.parametrize("source", [True, False])
def test_pages_and_totals(rows, options, expected, total, source):
    found = rows.search(BY_NUMBER, source=source, **options)
    assert (numbers(found), found.total) == (expected, total)


def test_the_brief_answer_is_the_full_one_without_sources(shop):
    full, brief = (shop.search("name:(shoe boot)", source=source) for source in (True, False))
    assert ranking(brief) == ranking(full)
    assert (brief.total, brief.max_score) == (3, full.hits[0].score)
    assert {hit.index for hit in brief.hits} == {shop.name}


def test_ties_go_by_shard_and_then_by_document(rows):
    assert numbers(rows.search(size=20)) == sorted(range(20), key=rows.shard_for)


def test_global_statistics_give_the_scores_of_one_shard(catalogue):
    query, three = "name:(shoe boot)", catalogue["three"]
    expected = ranking(catalogue["one"].search(query))
    assert ranking(three.search(query, search_type="dfs_query_then_fetch")) == expected
    assert ranking(three.search(query)) != expected


def test_routing_and_preference_choose_shards(rows):
    shard = rows.shard_for(7)
    expected = [n for n in range(20) if rows.shard_for(n) == shard]
    assert numbers(rows.search(routing=7, size=20)) == expected
    assert rows.count(preference=f"_shards:{shard}") == len(expected)


def test_terminate_after_counts_for_each_shard(rows):
    early, late = rows.search(terminate_after=2), rows.search(terminate_after=20)
    assert (early.total, len(early.hits), early.terminated_early) == (6, 6, True)
    assert (late.total, late.terminated_early) == (20, False)


def test_a_search_out_of_time_says_so(rows):
    found = rows.search(timeout="0ms")
    assert (found.timed_out, found.hits) == (True, [])


@pytest.mark.parametrize(
    ("mode", "score"), [("total", 136), ("multiply", 3600), ("avg", 68), ("max", 100), ("min", 36)]
)
def test_rescore(rows, mode, score):
    query = {
        "rescore_query": {"constant_score": {"filter": {"terms": {"n": [0, 18]}}}},
        "query_weight": 2,
        "rescore_query_weight": 100,
        "score_mode": mode,
    }
    found = rows.search(
        BY_NUMBER, size=20, explain=True, rescore={"window_size": 2, "query": query}
    )
    assert dict(ranking(found)) == {str(n): 2 * n for n in range(20)} | {"18": score}
    assert ranking(found) == sorted(ranking(found), key=lambda hit: -hit[1])
    assert all(hit.explanation["value"] == hit.score for hit in found.hits)


def test_indices_boost_takes_the_first_name_that_fits(catalogue):
    hits = catalogue["*"].search(size=8, indices_boost=[{"three": 3}, {"*": 2}]).hits
    assert [(hit.index, hit.score) for hit in hits] == [("three", 3)] * 4 + [("one", 2)] * 4


def test_an_alias_filters_without_scoring_or_highlighting(db):
    red = {"filter": {"match": {"text": "red"}}}
    mappings = {"properties": {"text": {"type": "text"}}}
    index = db.create_index("fish", mappings=mappings, aliases={"red": red})
    index.bulk([{"text": "red fish"}, {"text": "blue fish"}], refresh=True)
    (hit,) = db["red"].search("fish", highlight={"fields": {"text": {}}}).hits
    assert hit.score == index.search("fish").hits[0].score
    assert hit.highlight == {"text": ["red <em>fish</em>"]}


def test_shards_out_of_range_are_skipped(db):
    for year in 2021, 2022, 2023:
        db[f"log-{year}"].put({"year": year}, refresh=True)
    body = {"query": {"bool": {"filter": {"range": {"year": {"gte": 2023}}}}}}
    answer = db.request("POST", "/_search", body, params={"pre_filter_shard_size": 1})
    assert answer["_shards"] == {"total": 3, "successful": 3, "skipped": 2, "failed": 0}
    assert [hit["_index"] for hit in answer["hits"]["hits"]] == ["log-2023"]


def test_an_index_that_fails_is_reported_by_rest_and_raised_by_the_api(db):
    db["has"].put({"n": 1}, refresh=True)
    db["lacks"].put({"m": 1}, refresh=True)
    answer = db.request("POST", "/_search", {"sort": "n"})
    (failure,) = answer["_shards"]["failures"]
    assert (failure["index"], failure["reason"]["type"]) == ("lacks", "query_shard_exception")
    assert answer["hits"]["total"] == {"value": 1, "relation": "eq"}
    with pytest.raises(shoal.BadRequest, match="not mapped"):
        db["*"].search(sort="n")


def test_a_search_sees_new_fields_and_new_indices_of_the_same_name(db):
    index = db["things"]
    index.put({"a": 1}, refresh=True)
    assert index.count("b:1") == 0
    index.put({"b": 1}, refresh=True)
    assert index.count("b:1") == 1
    db.request("DELETE", "/things")
    with pytest.raises(shoal.IndexNotFound):
        index.count()
    index.put({"c": 1}, refresh=True)
    assert index.count() == 1
    assert db["none-*"].search().hits == []
