"""What is refused, with a message that names the cause."""

import re
from functools import reduce

import pytest

import shoal

SHOPS = {"terms": {"field": "shop"}}
MONTHS = {"date_histogram": {"field": "at", "calendar_interval": "month"}}
SOURCES = [{"s": SHOPS}]

# fmt: off
CASES = [
    ({}, "no type"),
    ({"sum": {"field": "units"}, "avg": {"field": "units"}}, "[avg]"),
    ({"geohash_grid": {"field": "units"}}, "[geohash_grid]"),
    ({"sum": {"field": "units", "colour": 1}}, "[colour]"),
    ({"sum": {"script": "1"}}, "[script]"),
    ({"sum": {}}, "[field]"),
    ({"sum": {"field": "shop"}}, "[keyword]"),
    ({"sum": {"field": "hidden"}}, "[doc_values]"),
    ({"sum": {"field": "units", "missing": "many"}}, "many"),
    ({"sum": {"field": "units"}, "aggs": {"a": SHOPS}}, "no buckets"),
    ({"cardinality": {"field": "shop", "exact": True, "precision_threshold": 9}}, "[exact]"),
    ({"percentiles": {"field": "units", "exact": True, "hdr": {}}}, "[exact]"),
    ({"terms": {"field": "note"}}, "[note.keyword]"),
    ({"terms": {"field": "shop", "size": 0}}, "[size]"),
    ({"terms": {"field": "units", "include": "1.*"}}, "[include]"),
    ({"terms": {"field": "shop", "order": {"nothing": "asc"}}}, "[nothing]"),
    ({"terms": {"field": "shop", "order": {"s": "asc"}},
         "aggs": {"s": {"stats": {"field": "units"}}}}, "one number"),
    ({"multi_terms": {"terms": [{"field": "shop"}]}}, "two or more"),
    ({"histogram": {"field": "units", "interval": 0}}, "[interval]"),
    ({"histogram": {"field": "units", "interval": 1, "extended_bounds": {"min": 2, "max": 1}}},
     "[extended_bounds]"),
    ({"date_histogram": {"field": "at", "interval": "day"}}, "[calendar_interval]"),
    ({"date_histogram": {"field": "at", "calendar_interval": "2d"}}, "[2d]"),
    ({"date_histogram": {"field": "at", "fixed_interval": "1M"}}, "[1M]"),
    ({"date_histogram": {"field": "at", "fixed_interval": "1d", "time_zone": "Mars"}}, "[Mars]"),
    ({"range": {"field": "units", "ranges": []}}, "[ranges]"),
    ({"filters": {"filters": {}}}, "[filters]"),
    ({"nested": {"path": "shop"}}, "[nested]"),
    ({"reverse_nested": {}}, "[nested]"),
    (SHOPS | {"aggs": {"a": {"global": {}}}}, "[global]"),
    (SHOPS | {"aggs": {"a": {"composite": {"sources": SOURCES}}}}, "[composite]"),
    ({"composite": {"sources": SOURCES * 2}}, "[s]"),
    ({"composite": {"sources": SOURCES, "after": {"t": "a"}}}, "[after]"),
    ({"percentiles": {"field": "units", "percents": [101]}}, "[percents]"),
    ({"percentile_ranks": {"field": "units"}}, "[values]"),
    ({"top_hits": {"size": 101}}, "max_inner_result_window"),
    ({"bucket_sort": {"size": 1}}, "many buckets"),
    (SHOPS | {"aggs": {"a": {"derivative": {"buckets_path": "_count"}}}}, "[histogram]"),
    (MONTHS | {"aggs": {"a": {"derivative": {"buckets_path": "b"}}}}, "[b]"),
    (MONTHS | {"aggs": {"a": {"derivative": {"buckets_path": "a"}}}}, "circle"),
    ({"max_bucket": {"buckets_path": "nothing>_count"}}, "[nothing>_count]"),
]
# fmt: on


@pytest.mark.parametrize(("aggregation", "cause"), CASES, ids=[cause for _, cause in CASES])
def test_bad_request(sales, aggregation, cause):
    with pytest.raises(shoal.BadRequest, match=re.escape(cause)):
        sales.search(aggs={"it": aggregation})


@pytest.mark.parametrize(
    "aggregation",
    [
        {"date_histogram": {"field": "at", "fixed_interval": "1ms"}},
        {"histogram": {"field": "price", "interval": 1e-9}},
        {"histogram": {"field": "units", "interval": 1, "extended_bounds": {"max": 1e15}}},
        {"composite": {"sources": SOURCES, "size": 70_000}},
    ],
)
def test_too_many_buckets(sales, aggregation):
    with pytest.raises(shoal.BadRequest) as refusal:
        sales.search(aggs={"it": aggregation})
    assert refusal.value.type == "too_many_buckets_exception"


def test_the_limit_on_buckets_is_a_setting(db):
    db["few"].put({"n": [1, 2, 3]}, refresh=True)
    aggs = {"it": {"terms": {"field": "n"}}}
    assert len(db["few"].search(aggs=aggs).aggregations["it"]["buckets"]) == 3
    db.request("PUT", "/_cluster/settings", {"persistent": {"search.max_buckets": 2}})
    with pytest.raises(shoal.BadRequest, match="more than 2 buckets"):
        db["few"].search(aggs=aggs)


def test_memory_is_refused_and_given_back(db):
    db["wide"].put({"n": list(range(3000))}, refresh=True)
    with pytest.raises(shoal.Error) as refusal:
        db["wide"].search(aggs={"it": {"multi_terms": {"terms": [{"field": "n"}] * 4}}})
    assert (refusal.value.type, refusal.value.status) == ("circuit_breaking_exception", 429)
    aggs = {
        "it": {
            "multi_terms": {"terms": [{"field": "n"}, {"field": "n", "include": list(range(20))}]}
        }
    }
    assert db["wide"].search(aggs=aggs).aggregations["it"]["sum_other_doc_count"] == 60_000 - 10


def test_deep_trees_are_answered_or_refused(sales):
    def tree(depth):
        return reduce(lambda below, _: {"it": SHOPS | {"aggs": below}}, range(depth), {})

    found = sales.search(aggs=tree(60)).aggregations
    assert reduce(lambda bucket, _: bucket["it"]["buckets"][0], range(60), found)["doc_count"] == 2
    with pytest.raises(shoal.BadRequest):
        sales.search(aggs=tree(150))
