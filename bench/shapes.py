"""The requests of the `breadth` benchmark: what search boxes, listings and dashboards send."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

Json = dict[str, Any]
Texts = dict[str, list[str]]
"""The workload's English queries, by kind."""


class Request(NamedTuple):
    index_name: str
    body: Json


Shapes = dict[str, Request]

_TOTAL = {"total": {"sum": {"field": "amount"}}}


def _paragraphs(query: Json, **rest: object) -> Request:
    return Request("en", {"query": query, **rest})


def _events(*filters: Json, **rest: object) -> Request:
    query: Json = {"bool": {"filter": list(filters)}} if filters else {"match_all": {}}
    return Request("events", {"query": query, **rest})


def _report(aggregation: Json, *filters: Json) -> Request:
    return _events(*filters, size=0, aggs={"report": aggregation})


def _quarter(draw: Random) -> Json:
    month = draw.randint(1, 9)
    return {"range": {"inserttime": {"gte": f"2025-0{month}-03", "lt": f"2025-{month + 3:02}-01"}}}


def _one_type(draw: Random) -> Json:
    return {"term": {"type": draw.choice(["view", "click", "pay"])}}


def _search_box(draw: Random, texts: Texts) -> Shapes:
    words, phrase = draw.choice(texts["or"]), draw.choice(texts["phrase"])
    match, fields = {"match": {"text": words}}, ["title^3", "text"]
    filters = [
        {"term": {"source": "dict-gcide"}},
        {"range": {"length": {"gte": draw.randint(118, 160)}}},
    ]
    facets = {
        "sources": {"terms": {"field": "source"}},
        "lengths": {"histogram": {"field": "length", "interval": 200}},
    }

    def over_fields(**options: object) -> Request:
        return _paragraphs({"multi_match": {"query": words, "fields": fields, **options}})

    def scored_by(**function: object) -> Request:
        return _paragraphs({"function_score": {"query": match, **function}})

    first, *others = words.split()
    as_phrase = {"match_phrase": {"text": {"query": phrase, "boost": 2}}}
    return {
        "match": _paragraphs(match),
        "match, 100 hits with sources": _paragraphs(match, size=100),
        "match, page 100": _paragraphs(match, **{"from": 990}),
        "match, highlighted": _paragraphs(match, highlight={"fields": {"text": {}}}),
        "match with filters": _paragraphs({"bool": {"must": match, "filter": filters}}),
        "match with facets": _paragraphs(match, aggs=facets),
        "match, sorted by a keyword": _paragraphs(match, sort=["title.raw"]),
        "match, collapsed": _paragraphs(match, collapse={"field": "source"}),
        "match, most words required": _paragraphs(
            {"match": {"text": {"query": draw.choice(texts["or_long"]), "minimum_should_match": 4}}}
        ),
        "match, phrase preferred": _paragraphs(
            {"bool": {"must": {"match": {"text": phrase}}, "should": as_phrase}}
        ),
        "query string": _paragraphs(
            {
                "query_string": {
                    "query": f"({' OR '.join(others)}) AND NOT {first}",
                    "fields": fields,
                }
            }
        ),
        "multi_match, best_fields": over_fields(),
        "multi_match, most_fields": over_fields(type="most_fields"),
        "multi_match, cross_fields": over_fields(type="cross_fields"),
        "function_score": scored_by(field_value_factor={"field": "length", "modifier": "log1p"}),
        "decay": scored_by(gauss={"length": {"origin": draw.randint(100, 400), "scale": 200}}),
        "sloppy phrase": _paragraphs({"match_phrase": {"text": {"query": phrase, "slop": 3}}}),
        # The terms that a prefix stands for, and so the total, depend on the segments.
        "phrase prefix": _paragraphs(
            {"match_phrase_prefix": {"text": phrase[:-1]}}, track_total_hits=False
        ),
    }


def _patterns(draw: Random, texts: Texts) -> Shapes:
    word, words = draw.choice(texts["term"]), draw.choice(texts["or"])
    fuzzy = {"query": words, "fuzziness": "AUTO"}
    return {
        "fuzzy match": _paragraphs({"match": {"text": fuzzy}}),
        "fuzzy multi_match": _paragraphs(
            {"multi_match": {**fuzzy, "prefix_length": 1, "fields": ["title", "text"]}}
        ),
        "prefix": _paragraphs({"prefix": {"text": word[:2]}}),
        "leading wildcard": _paragraphs({"wildcard": {"text": f"*{word[-4:]}"}}),
        "infix of a keyword, in any case": _paragraphs(
            {"wildcard": {"title.raw": {"value": f"*{word[1:5]}*", "case_insensitive": True}}}
        ),
        "regexp": _paragraphs({"regexp": {"text": f"[a-m].{{0,3}}{word[-2:]}(s|ed|ing)?"}}),
    }


def _listings(draw: Random, texts: Texts) -> Shapes:
    newest, amount, city = [{"inserttime": "desc"}], draw.randint(18, 60), draw.randint(1, 300)
    in_one_item = [{"term": {"items.type": "pay"}}, {"range": {"items.amount": {"gte": amount}}}]
    return {
        "newest first": _events(sort=newest),
        "filtered, newest first": _events(_one_type(draw), _quarter(draw), sort=newest),
        "sorted by an unordered number": _events(sort=[{"amount": "desc"}]),
        "sorted by a keyword": _events(sort=["phone"]),
        "sorted by two fields, page 500": _events(
            _one_type(draw), sort=["age", {"amount": "desc"}], **{"from": 4990}
        ),
        "search_after": _events(sort=["amount", "event_id"], search_after=[amount, 0], size=50),
        "a user's events in a range": _events(
            {"term": {"user_id": draw.randint(1, 99_999)}}, _quarter(draw)
        ),
        "two ranges": _events(
            {"range": {"amount": {"gte": amount, "lt": amount + 5}}},
            {"range": {"city": {"gte": city, "lt": city + 30}}},
        ),
        "a thousand terms": _events({"terms": {"user_id": draw.sample(range(100_000), 1000)}}),
        "nested": Request(
            "orders",
            {"query": {"nested": {"path": "items", "query": {"bool": {"must": in_one_item}}}}},
        ),
    }


def _dashboards(draw: Random, texts: Texts) -> Shapes:
    days, types = {"field": "inserttime", "calendar_interval": "day"}, {"terms": {"field": "type"}}
    users, split = {"cardinality": {"field": "user_id"}}, draw.randint(18, 60)
    zone = draw.choice(["America/New_York", "Europe/Berlin", "Asia/Kolkata"])
    ranges = [{"to": split}, {"from": split, "to": 200}, {"from": 200}]
    pairs = [{"phone": {"terms": {"field": "phone"}}}, {"type": types}]
    by_item = {"types": {"terms": {"field": "items.type"}}}
    return {
        "count by day": _report({"date_histogram": days}),
        "by day and type, in a range": _report(
            {"date_histogram": days, "aggs": {"types": types}}, _quarter(draw)
        ),
        "sum by week, in a time zone": _report(
            {
                "date_histogram": days | {"calendar_interval": "week", "time_zone": zone},
                "aggs": _TOTAL,
            }
        ),
        "count by type": _report(types),
        "top phones with a sum": _report({"terms": {"field": "phone", "size": 50}, "aggs": _TOTAL}),
        "users by their sum": _report(
            {"terms": {"field": "user_id", "order": {"total": "desc"}}, "aggs": _TOTAL},
            _quarter(draw),
        ),
        "distinct users": _report(users, _one_type(draw)),
        "distinct phones": _report({"cardinality": {"field": "phone"}}, _quarter(draw)),
        "distinct users by province": _report(
            {"terms": {"field": "province", "size": 40}, "aggs": {"users": users}}
        ),
        "latest event by type": _report(
            types | {"aggs": {"last": {"top_hits": {"size": 1, "sort": [{"inserttime": "desc"}]}}}},
            _quarter(draw),
        ),
        "statistics": _report({"stats": {"field": "amount"}}, _one_type(draw)),
        "the latest time": _report({"max": {"field": "inserttime"}}),
        "percentiles": _report({"percentiles": {"field": "amount"}}, _quarter(draw)),
        "ranges": _report({"range": {"field": "amount", "ranges": ranges}}),
        "histogram": _report({"histogram": {"field": "age", "interval": 5}}),
        "filters": _report(
            {"filters": {"filters": {"type": _one_type(draw), "quarter": _quarter(draw)}}}
        ),
        "composite": _report({"composite": {"size": 100, "sources": pairs}}),
        "nested buckets": Request(
            "orders", {"size": 0, "aggs": {"items": {"nested": {"path": "items"}, "aggs": by_item}}}
        ),
    }


_FAMILIES: list[Callable[[Random, Texts], Shapes]] = [
    _search_box,
    _patterns,
    _listings,
    _dashboards,
]


def shapes(draw: Random, texts: Texts) -> Shapes:
    """One request of each shape, with values that `draw` chooses."""
    return {name: request for family in _FAMILIES for name, request in family(draw, texts).items()}
