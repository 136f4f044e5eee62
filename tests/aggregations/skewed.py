"""Documents and requests for which the best terms of the shards are not the best of all."""

MAPPINGS = {
    "properties": {
        "user": {"type": "keyword"},
        "tags": {"type": "keyword"},
        "kind": {"type": "keyword"},
        "item": {"type": "long"},
        "gain": {"type": "double"},
        "serial": {"type": "long"},
        "rows": {"type": "nested", "properties": {"user": {"type": "keyword"}}},
    }
}


def documents(random, count):
    """`user` has a long tail, `item` is flat, and some documents have no `gain`."""

    def user():
        return f"u{int(random.paretovariate(0.6) * 12) % 500}"

    for serial in range(count):
        doc = {
            "serial": serial,
            "user": user(),
            "tags": [f"t{random.randrange(60)}" for _ in range(random.randrange(3))],
            "kind": random.choices("abc", [20, 5, 1])[0],
            "item": random.randrange(90),
            "rows": [{"user": user()} for _ in range(random.randrange(2))],
        }
        yield doc | ({"gain": random.randrange(-40, 400) / 8} if random.random() < 0.9 else {})


def terms(random, depth):
    kinds = ["sum", "sum", "max", "min", "avg", "value_count", "cardinality"]
    rank = {random.choice(kinds): {"field": "gain"}}
    if random.random() < 0.15:
        rank = {"filter": {"term": {"kind": "a"}}}
    by = random.choice(["_count", "_count", "_key", "rank", "rank"])
    below = {"rank": rank} if by == "rank" or random.random() < 0.3 else {}
    if depth > 1:
        below["inner"] = tree(random, depth - 1)
    order = [{by: random.choice(["asc", "desc", "desc"])}]
    if random.random() < 0.2:
        order.append({random.choice(["_count", "_key"]): "desc"})
    options = {"order": order, "size": random.randrange(1, 5), "show_term_doc_count_error": True}
    if random.random() < 0.2:
        pair = [{"field": "kind"}, {"field": random.choice(["user", "item"])}]
        options |= {"terms": pair, "min_doc_count": random.choice([1, 1, 3])}
        return {"multi_terms": options, "aggs": below}
    options["field"] = random.choice(["user", "user", "tags", "item", "gain"])
    options["min_doc_count"] = random.choice([0, 1, 1, 1, 2, 6])
    if options["field"] == "user" and random.random() < 0.3:
        options["exclude"] = ["u12", "u14"]
    return {"terms": options, "aggs": below}


def tree(random, depth):
    if depth == 1 or random.random() < 0.5:
        return terms(random, depth)
    source = {"terms": {"field": random.choice(["kind", "tags"]), "missing_bucket": True}}
    parents = [
        {"histogram": {"field": "gain", "interval": 16, "min_doc_count": 1}},
        {"range": {"field": "item", "ranges": [{"to": 1}, {"from": 1}, {"from": 500}]}},
        {"filter": {"term": {"kind": "a"}}},
        {"missing": {"field": "gain"}},
    ]
    if depth == 3:
        parents += [{"global": {}}, {"composite": {"sources": [{"k": source}], "size": 2}}]
    return random.choice(parents) | {"aggs": {"inner": tree(random, depth - 1)}}


def request(random):
    return {"top": tree(random, random.choice([1, 1, 2, 2, 3]))}
