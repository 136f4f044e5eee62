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
        elif kind in ("terms", "multi_terms"):
            results[name] = terms(options, docs, bucket, definition.get("aggs", {}), everything)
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
    return wanted in found if kind == "term" else any(value >= wanted["gte"] for value in found)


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


def terms(options, docs, bucket, below, everything):
    def keys_of(doc):
        if "terms" in options:
            return itertools.product(*(values(source, doc) for source in options["terms"]))
        return set(values(options, doc)) - {*options.get("exclude", [])}

    least, groups = options.get("min_doc_count", 1), group(docs, keys_of)
    if least == 0:
        groups = {key: [] for key in group(everything, keys_of)} | groups
    ranked = sorted(key for key, members in groups.items() if len(members) >= least)
    order = options.get("order", {"_count": "desc"})
    for criterion in reversed(order if isinstance(order, list) else [order]):
        ((by, direction),) = criterion.items()
        ranks = {key: rank(by, direction, key, groups[key], below) for key in ranked}
        ranked.sort(key=ranks.get, reverse=direction == "desc")
    size = options.get("size", 10)
    exact = {} if "shard_size" in options else {"doc_count_error_upper_bound": 0}
    error = exact if options.get("show_term_doc_count_error") else {}
    return exact | {
        "sum_other_doc_count": sum(len(groups[key]) for key in ranked[size:]),
        "buckets": [
            bucket(groups[key], key=list(key) if "terms" in options else key, **error)
            for key in ranked[:size]
        ],
    }


def rank(by, direction, key, members, below):
    if by in ("_key", "_count"):
        return key if by == "_key" else len(members)
    definition = {kind: options for kind, options in below[by].items() if kind != "aggs"}
    result = aggregate({by: definition}, members)[by]
    if (number := result.get("value", result.get("doc_count"))) is not None:
        return number
    # The greatest of no values is less than any, the least is greater, and a mean comes last.
    last = -math.inf if direction == "desc" else math.inf
    return {"max": -math.inf, "min": math.inf}.get(next(iter(definition)), last)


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
    return [floor(options, value) if stepped else value for value in values(options, doc)]


def histogram(options, docs, bucket):
    groups = group(docs, lambda doc: keys(options, doc))
    if groups and options.get("min_doc_count", 0) == 0:
        step = options.get("interval", 12 * 3600 * 1000)
        for value in range(int(min(groups)), int(max(groups)), step):
            groups.setdefault(keys(options, {options["field"].rpartition(".")[2]: value})[0], [])
    kept = (
        group
        for group in sorted(groups.items())
        if len(group[1]) >= options.get("min_doc_count", 0)
    )
    return {"buckets": [bucket(members, key=key) for key, members in kept]}


def composite(options, docs, bucket):
    sources = {
        name: next(iter(source.values())) for s in options["sources"] for name, source in s.items()
    }

    def members(source, doc):
        return keys(source, doc) or ([None] if source.get("missing_bucket") else [])

    groups = group(docs, lambda d: itertools.product(*(members(s, d) for s in sources.values())))
    ordered = list(groups)
    for at, source in reversed(list(enumerate(sources.values()))):
        descending = source.get("order") == "desc"
        ordered.sort(key=lambda key: (key[at] is not None, key[at]), reverse=descending)
    page = ordered[: options["size"]]
    return {
        "buckets": [bucket(groups[key], key=dict(zip(sources, key, strict=True))) for key in page]
    }


def ranges(options, docs, bucket):
    bounds = sorted(
        (span.get("from", -math.inf), span.get("to", math.inf)) for span in options["ranges"]
    )
    return {
        "buckets": [
            bucket(
                [doc for doc in docs if any(low <= value < high for value in values(options, doc))]
            )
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
