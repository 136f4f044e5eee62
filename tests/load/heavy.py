"""Small data, and requests on it that would each take minutes. Each is slow in another place."""

import random
import time

import shoal

# Only a request that was not stopped takes this long, however busy the machine is.
PATIENCE = 20


def fill(db, **settings):
    rng = random.Random(1)
    index = db.create_index("heavy", settings={"number_of_shards": 2, **settings})
    words = (" ".join(rng.randbytes(6).hex() for _ in range(200)) for _ in range(300))
    index.bulk(
        {"words": text, "same": "a b " * 2000, "n": list(range(n % 7, 60)), "day": n % 2 * 40}
        for n, text in enumerate(words)
    )
    index.refresh()
    return index


def any_of(clauses):
    return {"bool": {"should": list(clauses)}}


def nested_terms(depth):
    below = {"aggs": nested_terms(depth - 1)} if depth > 1 else {}
    return {"t": {"terms": {"field": "n", "size": 1, "include": [58, 59]}, **below}}


def each_in_filters(aggs):
    return {"f": {"filters": {"filters": [{"match_all": {}}] * 40}, "aggs": aggs}}


WILDCARDS = any_of({"wildcard": {"words": f"*{n:03x}*"}} for n in range(1000))
STATES = {"max_determinized_states": 100_000}
SEARCHES = {
    "planning": {
        "query": any_of(
            {"regexp": {"words": {"value": f".*a.{{13}}{n}", **STATES}}} for n in range(1000)
        )
    },
    "walking terms": {"query": WILDCARDS},
    "expanding terms": {
        "query": any_of(
            {"wildcard": {"words": {"value": f"*{n:04x}", "rewrite": "scoring_boolean"}}}
            for n in range(500)
        )
    },
    "scoring": {"query": {"match_phrase": {"same": {"query": "a b " * 400, "slop": 50}}}},
    "collecting": {"size": 0, "aggs": each_in_filters(nested_terms(18))},
    "explaining": {
        "size": 300,
        "explain": True,
        "query": any_of({"wildcard": {"words": f"*{n:02x}*"}} for n in range(40)),
    },
    "highlighting": {
        "size": 300,
        "highlight": {
            "highlight_query": {"match_phrase": {"same": {"query": "a b " * 400, "slop": 50}}},
            "fields": {"same": {}},
        },
    },
}
SEARCH = SEARCHES["scoring"]
SQL = "SELECT COUNT(*) FROM heavy WHERE MATCH(same, ?, 'type=phrase;slop=50')", ["a b " * 400]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def reads(db):
    """The tasks of all nodes that read, by id."""
    nodes = db.request("GET", "/_tasks?actions=indices:data/read/*")["nodes"].values()
    return {id: task for node in nodes for id, task in node["tasks"].items()}


def error_of(future):
    error = future.exception(PATIENCE)
    assert isinstance(error, shoal.Error), error
    return error.status, error.type
