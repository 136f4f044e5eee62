"""Pages that are found by seeking, or cut from a result read ahead, against plain Python."""

import itertools
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

import shoal
from shoal._core import memory

MINUTE = 60_000
# In St. John's the clocks went back from 00:01 to 23:01, so later instants have an earlier day.
CLOCKS_BACK = 1_289_097_060_000
ZONE = "America/St_Johns"
WORDS = ["word", "few", "rare", "words"]
NUMBERS = ["serial", "n", "ns", "x", "unindexed"]
TYPES = dict.fromkeys(WORDS, "keyword") | dict.fromkeys(NUMBERS, "long") | {"x": "double"}
PROPERTIES = {name: {"type": kind} for name, kind in (TYPES | {"at": "date"}).items()}
PROPERTIES["unindexed"]["index"] = False

QUERIES = [
    ({"match_all": {}}, lambda doc: True),
    ({"term": {"few": "w1"}}, lambda doc: doc["few"] == "w1"),
    ({"prefix": {"word": "w12"}}, lambda doc: doc["word"].startswith("w12")),
    ({"range": {"n": {"gte": -300}}}, lambda doc: doc["n"] >= -300),
    ({"bool": {"must_not": {"exists": {"field": "x"}}}}, lambda doc: "x" not in doc),
]


def document(random, serial, count):
    doc = {
        "serial": serial,
        "word": f"w{random.randrange(count)}",
        "few": f"w{random.randrange(3)}",
        "words": [f"w{random.randrange(count)}" for _ in range(random.randrange(4))],
        "n": random.randrange(-500, 500),
        "ns": [random.randrange(count) for _ in range(random.randrange(3))],
        "unindexed": random.randrange(count),
        "at": CLOCKS_BACK + int(random.gauss(0, 5) ** 3 * 30 * MINUTE),
    }
    doc |= {"x": random.randrange(-count, count) / 8} if random.random() < 0.9 else {}
    return doc | ({"rare": f"w{random.randrange(99)}"} if random.random() < 0.1 else {})


@pytest.fixture(scope="module", params=[(8500, 1, 1), (1500, 3, 3)], ids=["windows", "shards"])
def corpus(request):
    count, shards, refreshes = request.param
    random = Random(count)
    docs = [document(random, serial, count) for serial in range(count)]
    with shoal.open() as db:
        settings = {"number_of_shards": shards, "refresh_interval": "-1"}
        index = db.create_index("docs", mappings={"properties": PROPERTIES}, settings=settings)
        for part in range(refreshes):
            index.bulk(docs[part::refreshes], id_field="serial", refresh=True)
        if shards == 1:
            index.force_merge(max_num_segments=1)
        else:
            for _ in range(40):
                index.delete(docs.pop(random.randrange(len(docs)))["serial"])
        index.refresh()
        yield db, docs


def values(doc, field):
    value = doc.get(field, [])
    return value if isinstance(value, list) else [value]


def ordered(items, keys):
    """Each key is a function, whether it descends, and whether `None` comes last."""
    for key, descending, none_last in reversed(keys):
        lacking = [item for item in items if key(item) is None]
        items = sorted((i for i in items if key(i) is not None), key=key, reverse=descending)
        items = items + lacking if none_last else lacking + items
    return items


def filler(random, field):
    return random.choice(["w1", "w55x", "zz"]) if field in WORDS else random.randrange(99)


def sort_key(random):
    field, descending = random.choice(WORDS + NUMBERS), random.random() < 0.5
    mode, missing = (
        random.choice([min, max]),
        random.choice(["_first", "_last", filler(random, field)]),
    )
    options = {"order": "desc" if descending else "asc", "mode": mode.__name__, "missing": missing}
    default = None if missing in ("_first", "_last") else missing
    key = (lambda doc: mode(values(doc, field), default=default), descending, missing == "_last")
    return {field: options}, key


def search(db, body, path="/docs/_search"):
    return db.request("POST", path, {"_source": False} | body)


@pytest.mark.parametrize("seed", range(40))
def test_sorted_pages(corpus, seed):
    (db, docs), random = corpus, Random(seed)
    query, matches = random.choice(QUERIES)
    sort, keys = zip(*(sort_key(random) for _ in range(random.randrange(1, 3))), strict=True)
    expected = [str(doc["serial"]) for doc in ordered(list(filter(matches, docs)), keys)]
    size = random.choice([1, 7, 40])
    body = {"query": query, "sort": [*sort, "serial"], "size": size, "track_total_hits": True}
    for start in (0, random.randrange(len(expected)), max(0, len(expected) - 3 * size)):
        skipped = search(db, body | {"from": start - 1, "size": 1})["hits"]["hits"] if start else []
        after = {"search_after": skipped[0]["sort"]} if start else {}
        for at in range(start, min(start + 12 * size, len(expected)), size):
            hits = search(db, body | after)["hits"]
            assert [hit["_id"] for hit in hits["hits"]] == expected[at : at + size]
            assert hits["total"]["value"] == len(expected)
            after = {"search_after": hits["hits"][-1]["sort"]}


@pytest.mark.parametrize("sort", ["few", {"rare": "desc"}, "_doc", "_id", None, ["_score", "n"]])
def test_a_scroll_gives_ties_in_the_order_of_one_large_page(corpus, sort):
    db, _ = corpus
    query = {"bool": {"should": [{"term": {"few": "w1"}}, {"prefix": {"words": "w1"}}]}}
    whole = search(db, {"query": query, "size": 10_000, "sort": sort})["hits"]["hits"]
    walked = db["docs"].scan(query, sort=sort, size=37, source=False)
    assert [hit.id for hit in walked] == [hit["_id"] for hit in whole]


def day(millis):
    local = datetime.fromtimestamp(millis / 1000, ZoneInfo(ZONE))
    return int(local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp() * 1000)


def source(random):
    field, descending = random.choice([*WORDS, *NUMBERS, "at"]), random.random() < 0.5
    kind, key, absent, none_last = "terms", lambda value: value, [], random.random() < 0.5
    options = {"field": field, "order": "desc" if descending else "asc"}
    if field == "at":
        kind, key = "date_histogram", day
        options |= {"calendar_interval": "day", "time_zone": ZONE}
    elif field in NUMBERS and random.random() < 0.4:
        kind, key, options["interval"] = "histogram", lambda value: value // 16 * 16, 16
    if random.random() < 0.5:
        options |= {"missing_bucket": True, "missing_order": "last" if none_last else "first"}
        absent = [None]
    elif field != "at" and random.random() < 0.4:
        options["missing"] = filler(random, field)
        absent = [key(options["missing"])]
    return (
        {kind: options},
        lambda doc: set(map(key, values(doc, field))) or absent,
        (descending, none_last),
    )


@pytest.mark.parametrize("seed", range(40))
def test_composite_pages(corpus, seed):
    (db, docs), random = corpus, Random(seed)
    query, matches = random.choice(QUERIES)
    sources, keys, orders = zip(
        *(source(random) for _ in range(random.randrange(1, 4))), strict=True
    )
    groups = {}
    for doc in filter(matches, docs):
        for key in itertools.product(*(keys_of(doc) for keys_of in keys)):
            groups.setdefault(key, []).append(doc["n"])
    tuples = ordered(
        list(groups), [(lambda key, at=at: key[at], *order) for at, order in enumerate(orders)]
    )
    names, size = "abc"[: len(sources)], random.choice([1, 7, 40])
    expected = [
        {
            "key": dict(zip(names, key, strict=True)),
            "doc_count": len(groups[key]),
            "n": {"value": sum(groups[key])},
        }
        for key in tuples
    ]
    options = {
        "size": size,
        "sources": [{name: body} for name, body in zip(names, sources, strict=True)],
    }
    for start in (0, random.randint(0, len(expected)), max(0, len(expected) - 3 * size)):
        for at in range(start, min(start + 12 * size, len(expected) + 1), size):
            after = {"after": expected[at - 1]["key"]} if at else {}
            aggs = {"page": {"composite": options | after, "aggs": {"n": {"sum": {"field": "n"}}}}}
            found = search(db, {"query": query, "size": 0, "aggs": aggs})["aggregations"]
            assert found["page"]["buckets"] == expected[at : at + size]


def test_a_page_shows_what_changed_since_the_last(db):
    index = db.create_index("rows", mappings={"properties": {"n": {"type": "long"}}})
    index.bulk(({"n": n} for n in range(0, 100, 2)), id_field="n", refresh=True)

    def next_values(last):
        page = {"size": 2, "sources": [{"n": {"terms": {"field": "n"}}}], "after": {"n": last}}
        body = {"sort": "n", "size": 2, "search_after": [last], "aggs": {"a": {"composite": page}}}
        found = search(db, body, "/rows/_search")
        hits = [hit["sort"][0] for hit in found["hits"]["hits"]]
        assert hits == [bucket["key"]["n"] for bucket in found["aggregations"]["a"]["buckets"]]
        return hits

    assert [next_values(last) for last in (0, 4, 8)] == [[2, 4], [6, 8], [10, 12]]
    index.delete("14", refresh=True)
    assert [next_values(last) for last in (12, 18, 2)] == [[16, 18], [20, 22], [4, 6]]
    index.put({"n": 23}, id="23", refresh=True)
    assert next_values(22) == [23, 24]


def test_pages_that_read_the_clock_are_found_afresh(rows):
    def time_seen(last):
        page = {"size": 1, "sources": [{"n": {"terms": {"field": "n"}}}], "after": {"n": last}}
        now = {"min": {"field": "unmapped", "value_type": "date", "missing": "now"}}
        aggs = {"a": {"composite": page}, "now": now}
        return rows.search(size=0, aggs=aggs).aggregations["now"]["value"]

    for last in range(6):
        before = datetime.now().timestamp() * 1000
        assert time_seen(last) >= int(before)


@pytest.fixture
def budget():
    before = memory.limit()
    yield memory.set_limit
    memory.set_limit(before)


def test_what_is_read_ahead_is_bounded_and_gives_way_to_requests(corpus, budget):
    db, docs = corpus
    budget(4 * 2**20)
    for size in range(20, 30):
        assert sum(1 for _ in db["docs"].scan(sort="n", size=size, source=False)) == len(docs)
        assert 0 < memory.cached() <= memory.limit() / 16
    with memory.Reservation() as large, memory.Reservation() as small:
        large.force(memory.limit() - memory.reserved() - 1)
        small.add(1)
        assert memory.cached() == 0


def test_a_walk_goes_on_if_only_one_page_fits_in_memory(local_db, budget):
    index = local_db.create_index("rows")
    index.bulk(({"n": n, "m": list(range(4000))} for n in range(100)), refresh=True)
    page = {"size": 1, "sources": [{"n": {"terms": {"field": "n"}}}]}
    inner = {"terms": {"field": "m", "size": 1, "order": {"s": "desc"}}}
    below = {"m": inner | {"aggs": {"s": {"sum": {"field": "n"}}}}}
    budget(2 * 2**20)
    for n in range(100):
        found = index.search(size=0, aggs={"a": {"composite": page, "aggs": below}})
        page["after"] = found.aggregations["a"]["after_key"]
        assert page["after"] == {"n": n}
