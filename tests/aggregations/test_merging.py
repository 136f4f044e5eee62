"""Results that come from several shards and indices, and sketches past their exact range."""

from bisect import bisect
from collections import Counter
from random import Random

import pytest

import shoal
from tests.aggregations.twin import assert_holds


def fill(db, name, docs, shards=1, **types):
    mappings = {"properties": {field: {"type": kind} for field, kind in types.items()}}
    index = db.create_index(name, mappings=mappings, settings={"number_of_shards": shards})
    index.bulk(({"id": id} | doc for id, doc in enumerate(docs)), id_field="id")
    index.refresh()
    return index


def test_indices_that_disagree_about_a_field(db):
    fill(db, "m-0", [{}])
    fill(db, "m-1", [{"v": 1, "at": 0}, {"v": 3}], v="long", at="date")
    fill(db, "m-2", [{"v": 1.0}, {"v": 2.5}], v="double")
    aggs = {
        "terms": {"terms": {"field": "v"}},
        "distinct": {"cardinality": {"field": "v"}},
        "first": {"min": {"field": "at"}},
        "top": {"top_hits": {"sort": {"v": {"order": "desc", "unmapped_type": "long"}}}},
    }
    expected = {
        "terms": {"buckets": [{"key": 1, "doc_count": 2}, {"key": 2.5}, {"key": 3}]},
        "distinct": {"value": 3},
        "first": {"value_as_string": "1970-01-01T00:00:00.000Z"},
        "top": {"hits": {"hits": [{"sort": [3]}, {"sort": [2.5]}, {"sort": [1]}]}},
    }
    assert_holds(db["m-*"].search(aggs=aggs).aggregations, expected)
    fill(db, "m-3", [{"v": "one"}], v="keyword")
    with pytest.raises(shoal.BadRequest, match="text in one index"):
        db["m-*"].search(aggs={"terms": aggs["terms"]})


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("order", ["asc", "desc"])
def test_composite_pages_over_whole_numbers_and_fractions(db, order, size):
    wholes = [(-2, "a"), (1, "a"), (1, "b"), (2, "a"), (4, "b")]
    fractions = [(-1.5, "a"), (1.0, "b"), (1.5, "a"), (1.5, "b"), (3.25, "a")]
    fill(db, "m-1", [{"v": v, "k": k} for v, k in wholes], 2, v="long", k="keyword")
    fill(db, "m-2", [{"v": v, "k": k} for v, k in fractions], 2, v="double", k="keyword")
    sources = [{name: {"terms": {"field": name, "order": order}}} for name in "vk"]
    composite, seen = {"sources": sources, "size": size}, []
    for _ in wholes + fractions:
        page = db["m-*"].search(size=0, aggs={"all": {"composite": composite}}).aggregations["all"]
        seen += [(tuple(bucket["key"].values()), bucket["doc_count"]) for bucket in page["buckets"]]
        composite["after"] = page.get("after_key", composite.get("after"))
    assert seen == sorted(Counter(wholes + fractions).items(), reverse=order == "desc")


def test_global_keeps_to_an_alias(db):
    fill(db, "all", [{"v": v} for v in range(10)], 3, v="long")
    db.request("PUT", "/all/_alias/high", {"filter": {"range": {"v": {"gte": 6}}}})
    found = db["high"].search("v:9", aggs={"it": {"global": {}}})
    assert (found.total, found.aggregations) == (1, {"it": {"doc_count": 4}})


def test_error_bounds_hold_when_shards_return_too_little(db):
    random = Random(1)
    values = [int(random.expovariate(0.05)) for _ in range(2000)]
    index = fill(db, "skewed", [{"v": v} for v in values], 4, v="long")
    options = {"field": "v", "size": 5, "shard_size": 5, "show_term_doc_count_error": True}
    found = index.search(aggs={"it": {"terms": options}}).aggregations["it"]
    assert (
        sum(bucket["doc_count"] for bucket in found["buckets"]) + found["sum_other_doc_count"]
        == 2000
    )
    assert any(bucket["doc_count"] < values.count(bucket["key"]) for bucket in found["buckets"])
    for bucket in found["buckets"]:
        lacking = values.count(bucket["key"]) - bucket["doc_count"]
        assert 0 <= lacking <= bucket["doc_count_error_upper_bound"]
        assert bucket["doc_count_error_upper_bound"] < found["doc_count_error_upper_bound"]


def test_sums_keep_what_rounding_loses(db):
    index = fill(db, "far", [{"v": v} for v in [1e18, 1.0, -1e18] * 100], 2, v="double")
    assert index.search(aggs={"it": {"sum": {"field": "v"}}}).aggregations == {"it": {"value": 100}}


def test_exact_whole_numbers_are_not_rounded(db):
    values = [2**60 + 1, 2**60 + 3, -7]
    fill(db, "long", [{"v": v} for v in values], 2, v="long")
    fill(db, "lacking", [{"w": 1}], 1, w="long")
    aggs = {name: {name: {"field": "v", "exact": True}} for name in ["stats", "max"]}
    found = db["*"].search(size=0, aggs=aggs).aggregations
    assert [found["stats"][statistic] for statistic in ("min", "max", "sum")] == [
        -7,
        2**60 + 3,
        sum(values),
    ]
    assert found["max"] == {"value": 2**60 + 3}
    fill(db, "more", [{"v": 2**63 - 1}], 1, v="long")
    with pytest.raises(shoal.BadRequest, match="out of the range"):
        db["*"].search(size=0, aggs=aggs)


@pytest.mark.parametrize("shards", [1, 3])
def test_sketches_stay_close(db, shards):
    random = Random(2)
    values = [random.lognormvariate(0, 2) for _ in range(30_000)]
    index = fill(db, "many", [{"v": values[at::60]} for at in range(60)], shards, v="double")
    values.sort()
    percents = [0, 1, 25, 50, 99, 99.9, 100]
    aggs = {
        "rough": {"cardinality": {"field": "v"}},
        "exact": {"cardinality": {"field": "v", "precision_threshold": 30_000}},
        "digest": {"percentiles": {"field": "v", "percents": percents}},
        "hdr": {"percentiles": {"field": "v", "percents": percents, "hdr": {}}},
        "ranks": {"percentile_ranks": {"field": "v", "values": [0.1, 1, 50]}},
    }
    found = index.search(size=0, aggs=aggs).aggregations
    assert found["exact"]["value"] == 30_000
    assert found["rough"]["value"] == pytest.approx(30_000, rel=0.025)
    for percent, value in found["digest"]["values"].items():
        assert bisect(values, value) / 300 == pytest.approx(float(percent), abs=0.15)
    for percent, value in found["hdr"]["values"].items():
        assert value == pytest.approx(values[max(round(float(percent) * 300) - 1, 0)], rel=1e-3)
    for value, percent in found["ranks"]["values"].items():
        assert percent == pytest.approx(bisect(values, float(value)) / 300, abs=0.15)
