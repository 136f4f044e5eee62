"""The options that random trees do not reach, each on the same four documents."""

import pytest

from tests.aggregations.twin import assert_holds

JANUARY, FEBRUARY, APRIL = 1704067200000, 1706745600000, 1711929600000


def counts(*pairs, key="key"):
    return {"buckets": [{key: value, "doc_count": count} for value, count in pairs]}


def shown(*pairs):
    return counts(*pairs, key="key_as_string")


# fmt: off
CASES = [
    ({"terms": {"field": "paid"}}, {"buckets": [
        {"key": 1, "key_as_string": "true"}, {"key": 0, "key_as_string": "false"}]}),
    ({"terms": {"field": "client"}}, counts(("10.0.0.2", 2), ("::1", 1))),
    ({"terms": {"field": "client", "include": ["::1"]}}, counts(("::1", 1))),
    ({"terms": {"field": "at", "format": "yyyy-MM", "size": 1}}, shown(("2024-01", 1))),
    ({"terms": {"field": "tags", "include": "[ab]", "exclude": "a"}}, counts(("b", 2))),
    ({"terms": {"field": "_index"}}, counts(("sales", 4))),
    ({"terms": {"field": "unknown"}}, counts()),
    ({"terms": {"field": "unknown", "missing": 7}}, counts((7, 4))),
    ({"terms": {"field": "unknown", "missing": "true", "value_type": "boolean"}},
     shown(("true", 4))),
    ({"terms": {"field": "shop", "order": {"unpaid>top.max": "desc"}}, "aggs": {"unpaid": {
        "filter": {"term": {"paid": False}}, "aggs": {"top": {"stats": {"field": "price"}}}}}},
     counts(("west", 1), ("east", 2))),
    ({"terms": {"field": "shop", "order": {"p.50": "asc"}},
      "aggs": {"p": {"percentiles": {"field": "price"}}}}, counts(("west", 1), ("east", 2))),
    ({"filter": {"term": {"shop": "west"}},
         "aggs": {"t": {"terms": {"field": "tags", "min_doc_count": 0}}}},
     {"t": counts(("b", 1), ("a", 0), ("c", 0))}),
    ({"multi_terms": {"terms": [{"field": "shop"}, {"field": "paid"}]}},
     shown(("east|true", 2), ("west|false", 1))),
    ({"histogram": {"field": "units", "interval": 2, "extended_bounds": {"min": -1, "max": 4}}},
     counts((-2, 0), (0, 1), (2, 2), (4, 0))),
    ({"histogram": {"field": "price", "interval": 20, "hard_bounds": {"min": 20, "max": 100}}},
     counts((20, 1), (40, 1))),
    ({"histogram": {"field": "price", "interval": 1000, "keyed": True}},
     {"buckets": {"0.0": {"doc_count": 3}, "1000.0": {"doc_count": 1}}}),
    ({"histogram": {"field": "price", "interval": 1000, "format": "$#,##0.00",
         "order": {"_count": "asc"}}},
     shown(("$1,000.00", 1), ("$0.00", 3))),
    ({"date_histogram": {"field": "at", "calendar_interval": "1q", "offset": "+6h",
         "format": "MM-dd HH"}},
     shown(("01-01 06", 3), ("04-01 06", 1))),
    ({"date_histogram": {"field": "at", "fixed_interval": "1d", "time_zone": "+08:00",
         "min_doc_count": 1,
                         "hard_bounds": {"min": "2024-02-01", "max": "2024-04-01"}}},
     shown(("2024-02-01T00:00:00.000+08:00", 1))),
    ({"date_histogram": {"field": "unknown", "calendar_interval": "month",
                         "extended_bounds": {"min": JANUARY, "max": "2024-01-01||+1M"}}},
     counts((JANUARY, 0), (FEBRUARY, 0))),
    ({"range": {"field": "rate", "ranges": [{"from": 0.2, "to": 0.3}, {"to": 0.2, "key": "low"}]}},
     counts(("low", 1), ("0.2-0.3", 1))),
    ({"range": {"field": "price", "keyed": True, "ranges": [{"from": 1e7}]}},
     {"buckets": {"1.0E7-*": {"from": 1e7, "doc_count": 0}}}),
    ({"date_range": {"field": "at", "format": "yyyy-MM", "ranges": [{"from": "2024-03||+1M"}]}},
     {"buckets": [{"key": "2024-04-*", "from": APRIL, "from_as_string": "2024-04",
             "doc_count": 2}]}),
    ({"date_range": {"field": "at", "format": "epoch_second", "ranges": [{"from": APRIL // 1000}]}},
     {"buckets": [{"from": APRIL, "from_as_string": str(APRIL // 1000), "doc_count": 2}]}),
    ({"filters": {"filters": [{"match": {"note": "tea"}}], "other_bucket": True}},
     {"buckets": [{"doc_count": 2}, {"doc_count": 2}]}),
    ({"filters": {"filters": {"t": {"match": {"note": "tea"}}}, "keyed": False}}, counts(("t", 2))),
    ({"adjacency_matrix": {"filters": {tag: {"term": {"tags": tag}} for tag in "cba"}}},
     counts(("a", 1), ("a&b", 1), ("b", 2), ("c", 1))),
    ({"composite": {"sources": [{"s": {"terms": {"field": "shop", "missing_bucket": True,
         "missing_order": "last"}}}],
                    "after": {"s": "east"}}},
     counts(({"s": "west"}, 1), ({"s": None}, 1)) | {"after_key": {"s": None}}),
    ({"composite": {"sources": [{"p": {"terms": {"field": "paid"}}}], "after": {"p": False}}},
     counts(({"p": True}, 2))),
    ({"nested": {"path": "unknown"}}, {"doc_count": 0}),
    ({"nested": {"path": "lines"},
         "aggs": {"h": {"top_hits": {"size": 1, "sort": {"lines.qty": "desc"}}}}},
     {"h": {"hits": {"hits": [{"_id": "2", "_nested": {"field": "lines", "offset": 1},
             "_source": {"qty": 7}}]}}}),
    ({"max": {"field": "at"}, "meta": {"a": 1}},
     {"value_as_string": "2024-04-02T20:00:00.000Z", "meta": {"a": 1}}),
    ({"sum": {"field": "units", "missing": 0.5, "format": "0.00"}},
     {"value": 6.5, "value_as_string": "6.50"}),
    ({"stats": {"field": "unknown"}},
     {"count": 0, "min": None, "max": None, "avg": None, "sum": 0}),
    ({"extended_stats": {"field": "units", "sigma": 3}},
     {"sum_of_squares": 14, "variance_sampling": 1,
         "std_deviation_bounds": {"upper_sampling": 5, "lower_sampling": -1}}),
    ({"percentiles": {"field": "units", "percents": [25], "keyed": False}},
     {"values": [{"key": 25, "value": 1.5}]}),
    ({"percentiles": {"field": "price", "percents": [50, 51], "hdr": {}}},
     {"values": {"50.0": 20, "51.0": 40.5}}),
    ({"percentile_ranks": {"field": "price", "values": [5, 15, 20, 2000]}},
     {"values": {"5.0": 0, "15.0": 25, "20.0": 37.5, "2000.0": 100}}),
]
# fmt: on


@pytest.mark.parametrize(("aggregation", "expected"), CASES, ids=lambda case: next(iter(case)))
def test_option(sales, aggregation, expected):
    assert_holds(sales.search(size=0, aggs={"it": aggregation}).aggregations["it"], expected)


def test_partitions_split_the_terms(sales):
    def keys(partition):
        include = {"partition": partition, "num_partitions": 2}
        found = sales.search(aggs={"it": {"terms": {"field": "tags", "include": include}}})
        return [bucket["key"] for bucket in found.aggregations["it"]["buckets"]]

    assert sorted(keys(0) + keys(1)) == ["a", "b", "c"]


def test_top_hits_are_scored_and_highlighted_by_the_query(sales):
    best = {"top_hits": {"size": 1, "highlight": {"fields": {"note": {}}}}}
    found = sales.search({"match": {"note": "red"}}, aggs={"it": best})
    (hit,) = found.aggregations["it"]["hits"]["hits"]
    assert (hit["_score"], hit["highlight"]) == (
        found.hits[0].score,
        {"note": ["<em>red</em> tea"]},
    )


def test_a_post_filter_narrows_only_the_hits(sales):
    aggs = {"it": {"value_count": {"field": "id"}}}
    found = sales.search("shop:east", post_filter={"term": {"units": 3}}, aggs=aggs)
    assert (found.total, found.aggregations) == (1, {"it": {"value": 2}})


@pytest.mark.parametrize(
    ("zone", "interval", "instants", "expected"),
    [
        # The hour from 02:00 comes twice, and is two buckets.
        (
            "Europe/Berlin",
            {"calendar_interval": "hour"},
            ["2024-10-27T00:30:00Z", "2024-10-27T02:30:00Z"],
            ["10-27 02:00+02:00", "10-27 02:00+01:00", "10-27 03:00+01:00"],
        ),
        # A day that has no midnight.
        (
            "America/Santiago",
            {"calendar_interval": "day"},
            ["2024-09-07T12:00:00Z", "2024-09-09T12:00:00Z"],
            ["09-07 00:00-04:00", "09-08 01:00-03:00", "09-09 00:00-03:00"],
        ),
        # Fixed lengths follow the clock too, so this one is an hour short.
        (
            "Europe/Berlin",
            {"fixed_interval": "12h"},
            ["2024-03-30T23:30:00Z", "2024-03-31T10:30:00Z"],
            ["03-31 00:00+01:00", "03-31 12:00+02:00"],
        ),
    ],
)
def test_changes_of_the_clocks(db, zone, interval, instants, expected):
    db["times"].bulk({"at": instant} for instant in instants)
    db["times"].refresh()
    options = {"field": "at", "time_zone": zone, "format": "MM-dd HH:mmXXX"} | interval
    found = db["times"].search(aggs={"it": {"date_histogram": options}}).aggregations["it"]
    assert [bucket["key_as_string"] for bucket in found["buckets"]] == expected
