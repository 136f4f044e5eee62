"""Aggregations over a list of dicts, the slow and obvious way."""

import itertools
import math
import statistics
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


def aggregate(aggs, docs, everything=None):
    everything = docs if everything is None else everything
    results = {}
    for name, definition in aggs.items():
        ((kind, options),) = ((k, v) for k, v in definition.items() if k != "aggs")

        def bucket(members, below=definition.get("aggs", {}), **fields):  # noqa: B008
            return fields | {"doc_count": len(members)} | aggregate(below, members, everything)

        if kind == "global":
            results[name] = bucket(everything)
        elif kind in BUCKETS:
            results[name] = BUCKETS[kind](options, docs, bucket)
        else:
            results[name] = metric(kind, options, docs)
    return results


def values(options, doc):
    found = doc.get(options["field"].rpartition(".")[2], [])
    found = found if isinstance(found, list) else [found]
    if found and isinstance(found[0], str):
        found = set(found)
    return sorted(found) or ([options["missing"]] if "missing" in options else [])


def matches(query, doc):
    ((kind, body),) = query.items()
    ((field, wanted),) = body.items()
    found = values({"field": field}, doc)
    return wanted in found if kind == "term" else any(it >= wanted["gte"] for it in found)


def metric(kind, options, docs):
    if kind == "weighted_avg":
        pairs = [
            (value, weight)
            for doc in docs
            for value in values(options["value"], doc)
            for weight in values(options["weight"], doc)
        ]
        weights = math.fsum(weight for _, weight in pairs)
        return {"value": math.fsum(v * w for v, w in pairs) / weights if weights else None}
    found = sorted(value for doc in docs for value in values(options, doc))
    if kind in ("value_count", "cardinality"):
        return {"value": len(found if kind == "value_count" else set(found))}
    if kind == "percentiles":
        return {"values": {str(float(p)): percentile(found, p) for p in options["percents"]}}
    stats = {
        "count": len(found),
        "min": min(found, default=None),
        "max": max(found, default=None),
        "avg": statistics.fmean(found) if found else None,
        "sum": math.fsum(found),
    }
    if kind == "extended_stats":
        return stats | {"variance": statistics.pvariance(found) if found else None}
    return stats if kind == "stats" else {"value": stats[kind]}


def percentile(ordered, percent):
    if not ordered:
        return None
    at = percent / 100 * (len(ordered) - 1)
    low, high = ordered[math.floor(at)], ordered[math.ceil(at)]
    return low + (high - low) * (at % 1)


def group(docs, keys_of):
    groups = {}
    for doc in docs:
        for key in set(keys_of(doc)):
            groups.setdefault(key, []).append(doc)
    return groups


def terms(options, docs, bucket):
    if "terms" in options:
        groups = group(docs, lambda d: itertools.product(*(values(t, d) for t in options["terms"])))
    else:
        groups = group(docs, lambda doc: set(values(options, doc)) - {*options.get("exclude", [])})
    buckets = [
        bucket(members, key=list(key) if "terms" in options else key)
        for key, members in sorted(groups.items())
        if len(members) >= options.get("min_doc_count", 1)
    ]
    ((by, direction),) = options.get("order", {"_count": "desc"}).items()
    field = {"_count": "doc_count", "_key": "key"}.get(by)
    number = (lambda it: it[field]) if field else (lambda it: it[by]["value"])
    # The greatest of no values is less than any.
    buckets.sort(key=lambda it: (number(it) is not None, number(it)), reverse=direction == "desc")
    size = options.get("size", 10)
    other = sum(it["doc_count"] for it in buckets[size:])
    return {"sum_other_doc_count": other, "buckets": buckets[:size]}


def floor_number(options, value):
    interval, offset = options["interval"], options.get("offset", 0)
    return math.floor((value - offset) / interval) * interval + offset


def floor_date(options, millis):
    zone = ZoneInfo(options.get("time_zone", "UTC"))
    day = datetime.fromtimestamp(millis // 1000, UTC).astimezone(zone).date()
    first = {
        "day": day,
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=(day.month - 1) // 3 * 3 + 1, day=1),
        "year": day.replace(month=1, day=1),
    }[options["calendar_interval"]]
    return round(datetime(first.year, first.month, first.day, tzinfo=zone).timestamp()) * 1000


def keys(options, doc):
    floor = floor_number if "interval" in options else floor_date
    stepped = "interval" in options or "calendar_interval" in options
    return [floor(options, it) if stepped else it for it in values(options, doc)]


def histogram(options, docs, bucket):
    groups = group(docs, lambda doc: keys(options, doc))
    if groups and options.get("min_doc_count", 0) == 0:
        step = options.get("interval", 12 * 3600 * 1000)
        for value in range(int(min(groups)), int(max(groups)), step):
            groups.setdefault(keys(options, {options["field"].rpartition(".")[2]: value})[0], [])
    kept = (it for it in sorted(groups.items()) if len(it[1]) >= options.get("min_doc_count", 0))
    return {"buckets": [bucket(members, key=key) for key, members in kept]}


def composite(options, docs, bucket):
    sources = {name: next(iter(it.values())) for s in options["sources"] for name, it in s.items()}

    def members(source, doc):
        return keys(source, doc) or ([None] if source.get("missing_bucket") else [])

    groups = group(docs, lambda d: itertools.product(*(members(s, d) for s in sources.values())))
    ordered = list(groups)
    for at, source in reversed(list(enumerate(sources.values()))):
        descending = source.get("order") == "desc"
        ordered.sort(key=lambda key: (key[at] is not None, key[at]), reverse=descending)
    page = ordered[: options["size"]]
    return {"buckets": [bucket(groups[it], key=dict(zip(sources, it, strict=True))) for it in page]}


def ranges(options, docs, bucket):
    bounds = sorted((it.get("from", -math.inf), it.get("to", math.inf)) for it in options["ranges"])
    return {
        "buckets": [
            bucket([doc for doc in docs if any(low <= it < high for it in values(options, doc))])
            for low, high in bounds
        ]
    }


def filters(options, docs, bucket):
    queries = options["filters"]
    buckets = {name: bucket([d for d in docs if matches(q, d)]) for name, q in queries.items()}
    rest = [doc for doc in docs if not any(matches(query, doc) for query in queries.values())]
    return {"buckets": buckets | {options["other_bucket_key"]: bucket(rest)}}


def nested(options, docs, bucket):
    return bucket([row | {"parent": doc} for doc in docs for row in doc.get(options["path"], [])])


BUCKETS = {
    "terms": terms,
    "multi_terms": terms,
    "histogram": histogram,
    "date_histogram": histogram,
    "composite": composite,
    "range": ranges,
    "filters": filters,
    "filter": lambda query, docs, bucket: bucket([doc for doc in docs if matches(query, doc)]),
    "missing": lambda options, docs, bucket: bucket([d for d in docs if not values(options, d)]),
    "nested": nested,
    "reverse_nested": lambda _, rows, bucket: bucket(
        list({id(row["parent"]): row["parent"] for row in rows}.values())
    ),
}


def assert_holds(found, expected, path="aggregations"):
    """`found` may have more keys than `expected`, and its numbers may differ by rounding."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{path} lacks {key}"
            assert_holds(found[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), f"{path}: {found} != {expected}"
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{path}[{at}]")
    elif isinstance(expected, float) and found is not None:
        close = math.isclose(found, expected, rel_tol=1e-13, abs_tol=1e-8)
        assert close, f"{path}: {found} != {expected}"
    else:
        assert found == expected, f"{path}: {found} != {expected}"
