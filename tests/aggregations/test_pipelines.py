"""Pipelines over four months, whose units add up to 3, nothing, nothing and 3."""

import pytest

from tests.aggregations.twin import assert_holds


def months(**pipelines):
    below = {"units": {"sum": {"field": "units"}}, "price": {"stats": {"field": "price"}}}
    options = {"field": "at", "calendar_interval": "month", "format": "MM"}
    return {"months": {"date_histogram": options, "aggs": pipelines | below}}


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ({"cumulative_sum": {"buckets_path": "units"}}, [3, 3, 3, 6]),
        ({"cumulative_sum": {"buckets_path": "price.max"}}, [20, 20, 20, 1220]),
        ({"derivative": {"buckets_path": "_count"}}, ["absent", -2, 0, 2]),
        ({"derivative": {"buckets_path": "units"}}, ["absent", None, None, None]),
        (
            {"derivative": {"buckets_path": "units", "gap_policy": "keep_values"}},
            ["absent", -3, 0, 3],
        ),
        (
            {"derivative": {"buckets_path": "price[min]", "gap_policy": "insert_zeros"}},
            ["absent", -10, 0, 40.5],
        ),
        ({"derivative": {"buckets_path": "later"}}, ["absent", None, None, None]),
        ({"serial_diff": {"buckets_path": "price.min", "lag": 3}}, ["absent"] * 3 + [30.5]),
    ],
)
def test_a_value_for_each_bucket(sales, pipeline, expected):
    aggs = months(it=pipeline, later={"cumulative_sum": {"buckets_path": "units"}})
    buckets = sales.search(aggs=aggs).aggregations["months"]["buckets"]
    assert [bucket["it"]["value"] if "it" in bucket else "absent" for bucket in buckets] == expected


def test_a_derivative_by_the_day(sales):
    aggs = months(it={"derivative": {"buckets_path": "_count", "unit": "day"}})
    february = sales.search(aggs=aggs).aggregations["months"]["buckets"][1]
    assert february["it"] == {"value": -2, "normalized_value": -2 / 31}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sort": [{"price.max": "desc"}]}, ["04", "01"]),
        (
            {"sort": {"units": {"order": "asc"}}, "gap_policy": "insert_zeros"},
            ["02", "03", "01", "04"],
        ),
        ({"sort": ["_count", {"_key": "desc"}], "size": 3}, ["03", "02", "04"]),
        ({"sort": [{"price.max": "desc"}, "_key"]}, ["04", "01", "02", "03"]),
        ({"from": 3}, ["04"]),
    ],
)
def test_bucket_sort(sales, options, expected):
    buckets = sales.search(aggs=months(it={"bucket_sort": options})).aggregations["months"][
        "buckets"
    ]
    assert [bucket["key_as_string"] for bucket in buckets] == expected


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("max_bucket", {"buckets_path": "months>units"}, {"value": 3, "keys": ["01", "04"]}),
        ("min_bucket", {"buckets_path": "months>_count"}, {"value": 0, "keys": ["02", "03"]}),
        (
            "sum_bucket",
            {"buckets_path": "months>price.min", "format": "0.00"},
            {"value_as_string": "50.50"},
        ),
        ("avg_bucket", {"buckets_path": "months>units"}, {"value": 3}),
        (
            "avg_bucket",
            {"buckets_path": "months>units", "gap_policy": "insert_zeros"},
            {"value": 1.5},
        ),
        ("stats_bucket", {"buckets_path": "months._count"}, {"count": 4, "max": 2, "sum": 4}),
        ("extended_stats_bucket", {"buckets_path": "months>_count"}, {"variance": 1}),
        ("sum_bucket", {"buckets_path": "shops['east']>months>units"}, {"value": 4}),
        (
            "max_bucket",
            {"buckets_path": "shops>months._bucket_count"},
            {"value": 4, "keys": ["east"]},
        ),
    ],
)
def test_summing_up_buckets(sales, kind, options, expected):
    aggs = {"it": {kind: options}, "shops": {"terms": {"field": "shop"}, "aggs": months()}}
    assert_holds(sales.search(aggs=aggs | months()).aggregations["it"], expected)
