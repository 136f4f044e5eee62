"""An index whose types were guessed answers as one that declared, from the start, what they became.

The first has segments of whole numbers beside those of doubles, and digests of its long strings.
"""

from random import Random

import pytest

PARTS = {"n": {"type": "double"}, "s": {"type": "text", "fields": {"keyword": {"type": "keyword"}}}}
ROWS = {"rows": {"type": "nested"}}
WHOLE = {"u": {"type": "unsigned_long"}, "b": {"type": "big_integer"}}
DECLARED = PARTS | WHOLE | {"rows": {"type": "nested", "properties": PARTS}}
STARTS = ["", "a", "https://example.org/", "https://example.org/a", "鱼群在海里游泳", '"\\\n', "🐟"]


def text(random):
    length = random.choice([0, 3, 20, 250, 257, 300])
    return random.choice(STARTS) + random.choice("ab") * length + random.choice(["", "x", "é"])


def some(random, value):
    return random.choice([None, value(), value(), value(), [value(), value()]])


def documents(random, ids, is_wide):
    def number():
        return random.randint(-20, 20) / 4 if is_wide else random.randint(-5, 5)

    def parts():
        return {"n": some(random, number), "s": some(random, lambda: text(random))}

    def big():
        return random.randint(-5, 5) + (2**64 if is_wide and random.random() < 0.5 else 0)

    for id in ids:
        unsigned = random.randrange(5) + (2**63 if is_wide and random.random() < 0.5 else 0)
        rows = [parts() for _ in range(random.randrange(3))]
        yield parts() | {"u": unsigned, "b": some(random, big), "rows": rows, "id": id}


def query(random, prefix=""):
    n, s = f"{prefix}n", f"{prefix}s.keyword"
    lower, upper = random.choice(["gt", "gte"]), random.choice(["lt", "lte"])
    numbers = [random.randint(-12, 12) / 2 for _ in range(random.choice([2, 30]))]
    start = text(random)[: random.choice([1, 16, 17, 30, 280])]
    return random.choice(
        [
            {"term": {n: numbers[0]}},
            {"terms": {n: numbers}},
            {"range": {n: {lower: min(numbers[:2]), upper: max(numbers[:2])}}},
            {"range": {n: {random.choice([lower, upper]): random.choice([0, numbers[0]])}}},
            {"range": {"u": {random.choice([lower, upper]): random.choice([-1, 2, 2**63 + 2])}}},
            {"range": {"b": {random.choice([lower, upper]): random.choice([-1, 2, str(2**64)])}}},
            {"terms": {"b": [-1, 3, str(2**64 + 1)]}},
            {"function_score": {"random_score": {"seed": 1, "field": n}}},
            {"terms": {"u": [1, 2**63 + 1]}},
            {"term": {s: text(random)}},
            {"term": {s: {"value": text(random).upper(), "case_insensitive": True}}},
            {"match": {s: text(random)}},
            {"terms": {s: [text(random) for _ in range(20)]}},
            {"range": {s: {lower: start, upper: text(random)}}},
            {"range": {s: {random.choice([lower, upper]): text(random)}}},
            {"prefix": {s: start}},
            {"prefix": {s: {"value": start, "rewrite": "scoring_boolean"}}},
            {"wildcard": {s: random.choice(["*é", "h*b?", "鱼*a", "*"])}},
            {"regexp": {s: ".*ab+x?"}},
            {"fuzzy": {s: {"value": "a" * 255, "fuzziness": 2}}},
            {"exists": {"field": s}},
            {"expression": {"gt": [{"first_value": random.choice([n, "u"])}, 1]}},
            {"function_score": {"gauss": {n: {"origin": 1, "scale": 2}}}},
        ]
    )


def request(random):
    field = random.choice(["n", "u", "b", "s.keyword"])
    options = {"order": random.choice(["asc", "desc"]), "mode": random.choice(["min", "max"])}
    after = {"n": 1.25, "u": 3, "b": 2, "s.keyword": text(random)}[field]
    inside = {"nested": {"path": "rows", "query": query(random, "rows.")}}
    terms = {"terms": {"field": field, "size": 500}}
    in_rows = {"terms": {"field": "rows.s.keyword", "size": 500}}
    return {
        "query": random.choice([query(random), query(random), inside, {"match_all": {}}]),
        "size": 15,
        "sort": [{field: options}, "id"],
        "track_scores": True,
        "docvalue_fields": [field],
        "fields": ["s.keyword"],
        "aggs": {
            "terms": terms,
            "page": {"composite": {"sources": [{"key": {"terms": {"field": field}}}]}},
            "distinct": {"cardinality": {"field": field}},
            "stats": {"stats": {"field": "n"}},
            "steps": {"histogram": {"field": "n", "interval": 2}},
            "rows": {"nested": {"path": "rows"}, "aggs": {"terms": in_rows}},
        },
    } | random.choice([{}, {"search_after": [after, 70]}])


@pytest.mark.parametrize("seed", range(3))
def test_the_answers_are_the_same(local_db, seed):
    db, random = local_db, Random(seed)
    settings = {"number_of_shards": 1 + seed, "refresh_interval": -1}
    indices = [
        db.create_index(name, mappings={"properties": properties}, settings=settings)
        for name, properties in [("guessed", ROWS), ("declared", DECLARED)]
    ]
    # The third batch waits in memory while the fourth widens the fields.
    for batch in range(5):
        # No document is replaced: scores would depend on when a merge drops its old version.
        docs = list(documents(random, range(batch, 200, 5), is_wide=batch >= 3))
        for index in indices:
            index.bulk(docs, id_field="id", refresh=batch != 2)

    def answer(name, body):
        found = db.request("POST", f"/{name}/_search", body)
        hits = [hit | {"_index": ""} for hit in found["hits"]["hits"]]
        return found["hits"]["total"], hits, found["aggregations"]

    for _ in range(2):
        for _ in range(80):
            body = request(random)
            assert answer("guessed", body) == answer("declared", body), body
        for index in indices:
            index.force_merge(max_num_segments=1)
            index.refresh()
    assert db.request("POST", "/_shoal/check")["sound"]
