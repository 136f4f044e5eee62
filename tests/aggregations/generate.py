"""Random documents and aggregations."""

START = 1_700_000_000_000
DAY = 86_400_000
WORDS = ["a", "ab", "b", "c", "Z", "é", "厦门"]
ZONES = ["UTC", "Asia/Shanghai", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]

TYPES = {"word": "keyword", "words": "keyword", "n": "long", "ns": "long", "x": "double"}
PROPERTIES = {name: {"type": kind} for name, kind in TYPES.items()}
MAPPINGS = {
    "properties": PROPERTIES
    | {
        "serial": {"type": "long"},
        "at": {"type": "date"},
        "rows": {"type": "nested", "properties": PROPERTIES},
    }
}


def row(random):
    """`word` and `n` are always there, `x` mostly is, and the plurals have any number of values."""
    fields = {
        "word": random.choice(WORDS),
        "words": random.choices(WORDS, k=random.randrange(4)),
        "n": random.randrange(-5, 20),
        "ns": random.choices(range(-9, 30), k=random.randrange(4)),
    }
    return fields | ({"x": random.randrange(-80, 200) / 8} if random.random() < 0.8 else {})


def documents(random, count, *, nested):
    for serial in range(count):
        at = START + serial * 200 * DAY // count + random.randrange(DAY)
        rows = [row(random) for _ in range(random.randrange(3) * nested)]
        yield row(random) | {"serial": serial, "at": at} | ({"rows": rows} if rows else {})


def source(random, prefix, names=("word", "words", "n", "ns", "x"), *, missing=True):
    name = random.choice(names)
    options = {"field": prefix + name}
    if missing and random.random() < 0.25:
        options["missing"] = "b" if name.startswith("word") else 3
    return options


def numbers(random, prefix, **options):
    return source(random, prefix, ("n", "ns", "x"), **options)


def query(random, prefix):
    if random.random() < 0.5:
        return {"term": {prefix + random.choice(["word", "words"]): random.choice(WORDS)}}
    return {"range": {prefix + random.choice(["n", "ns", "x"]): {"gte": random.randrange(20)}}}


def metric(random, prefix):
    of_numbers = ["min", "max", "sum", "avg", "stats", "extended_stats"]
    weight = {"field": prefix + random.choice(["n", "x"])}
    percents = {"percents": [0, 30, 50, 99.5, 100], "exact": random.random() < 0.5}
    return random.choice(
        [
            {random.choice(of_numbers): numbers(random, prefix)},
            {random.choice(of_numbers): numbers(random, prefix)},
            {random.choice(["value_count", "cardinality"]): source(random, prefix)},
            {"cardinality": source(random, prefix) | {"exact": True}},
            {"percentiles": numbers(random, prefix) | percents},
            {"weighted_avg": {"value": numbers(random, prefix), "weight": weight}},
        ]
    )


def terms(random, prefix, below):
    by = random.choice(["_count", "_key", "rank"])
    if by == "rank":
        below["rank"] = {random.choice(["max", "sum"]): numbers(random, prefix)}
    options = {"order": {by: random.choice(["asc", "desc"])}}
    options |= {"size": random.randrange(1, 6), "min_doc_count": random.choice([1, 1, 2])}
    if random.random() < 0.3:
        return {"multi_terms": options | {"terms": [source(random, prefix) for _ in range(2)]}}
    options |= source(random, prefix)
    if random.random() < 0.2:
        options["exclude"] = ["a", "c"] if "word" in options["field"] else [3, 4]
    return {"terms": options}


def calendar(random, units):
    unit, zone = random.choice(units), random.choice(ZONES)
    return {"field": "at", "calendar_interval": unit, "time_zone": zone}


def composite(random):
    def member():
        kind, options = random.choice(
            [
                ("terms", source(random, "", missing=False)),
                ("terms", source(random, "", missing=False)),
                ("histogram", numbers(random, "", missing=False) | {"interval": 7}),
                ("date_histogram", calendar(random, ["week", "month"])),
            ]
        )
        order = random.choice(["asc", "desc"])
        return {kind: options | {"order": order, "missing_bucket": random.random() < 0.5}}

    sources = [{f"k{at}": member()} for at in range(random.randrange(1, 4))]
    return {"composite": {"sources": sources, "size": random.randrange(1, 30)}}


def tree(random, depth, prefix="", *, top=True):
    if depth == 0 or random.random() < 0.1:
        return metric(random, prefix)
    kinds = ["terms", "terms", "histogram", "range", "filter", "filters", "missing"]
    kinds += ["reverse_nested"] * 2 if prefix else ["nested", "date_histogram"]
    kind = random.choice(kinds + (["composite", "composite", "global"] if top else []))
    inner = {"nested": "rows.", "reverse_nested": ""}.get(kind, prefix)
    below = {
        f"s{at}": tree(random, depth - 1, inner, top=False) for at in range(random.randrange(3))
    }
    sparse = {"min_doc_count": random.randrange(3)}
    steps = {"interval": random.randrange(5, 12), "offset": random.randrange(4)}
    ranges = [{"to": random.randrange(9)}, {"from": 2, "to": random.randrange(3, 15)}, {"from": 9}]
    options = {
        "histogram": numbers(random, prefix) | steps | sparse,
        "date_histogram": calendar(random, ["month", "quarter", "year"] + ["day", "week"] * top)
        | sparse,
        "range": numbers(random, prefix) | {"ranges": ranges},
        "filter": query(random, prefix),
        "filters": {
            "filters": {name: query(random, prefix) for name in "pq"},
            "other_bucket_key": "rest",
        },
        "missing": source(random, prefix, missing=False),
        "nested": {"path": "rows"},
    }.get(kind, {})
    if kind == "terms":
        return terms(random, prefix, below) | {"aggs": below}
    return (composite(random) if kind == "composite" else {kind: options}) | {"aggs": below}
