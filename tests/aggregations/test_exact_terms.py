"""Without `shard_size`, `terms` gives the true buckets however the documents are spread."""

from collections import Counter
from random import Random

import pytest

import shoal
from tests.aggregations import skewed
from tests.aggregations.twin import aggregate, assert_holds, matches

# For each index, its shards and the type of `item`.
LAYOUTS = {
    "one shard": [(1, "long")],
    "five shards": [(5, "long")],
    "indices of different types": [(2, "long"), (1, "double"), (2, "unsigned_long")],
}


@pytest.fixture(scope="module", params=LAYOUTS.values(), ids=LAYOUTS)
def corpus(request):
    docs = list(skewed.documents(Random(3), 900))
    with shoal.open() as db:
        for number, (shards, kind) in enumerate(request.param):
            mappings = {"properties": skewed.MAPPINGS["properties"] | {"item": {"type": kind}}}
            settings = {"number_of_shards": shards}
            index = db.create_index(f"docs-{number}", mappings=mappings, settings=settings)
            share = docs[number :: len(request.param)]
            for half in (share[::2], share[1::2]):
                index.bulk(half, id_field="serial")
                index.refresh()
        yield db, docs


def top(index, options, below=None, **search):
    aggs = {"top": {"terms": options, "aggs": below or {}}}
    return index.search(size=0, aggs=aggs, **search).aggregations["top"]


def counts(result):
    return [(bucket["key"], bucket["doc_count"]) for bucket in result["buckets"]]


def most_common(values, size):
    return sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))[:size]


def test_trees_agree_with_the_twin(corpus):
    db, docs = corpus
    for seed in range(150):
        random = Random(seed)
        aggs = skewed.request(random)
        query = {"range": {"item": {"gte": 40}}} if random.random() < 0.3 else None
        found = db["docs-*"].search(query, size=0, aggs=aggs).aggregations
        matching = [doc for doc in docs if query is None or matches(query, doc)]
        assert_holds(found, aggregate(aggs, matching, docs), f"seed {seed}: {query} {aggs}\n")


def test_hits_and_pipelines_see_whole_buckets(corpus):
    db, docs = corpus
    below = {"last": {"top_hits": {"size": 2, "sort": {"serial": "desc"}}}}
    aggs = {
        "items": {"terms": {"field": "item", "size": 3}, "aggs": below},
        "total": {"sum_bucket": {"buckets_path": "items>_count"}},
    }
    found = db["docs-*"].search(aggs=aggs, post_filter={"term": {"kind": "c"}}).aggregations
    expected = most_common((doc["item"] for doc in docs), 3)
    assert counts(found["items"]) == expected
    assert found["total"]["value"] == sum(count for _, count in expected)
    for bucket in found["items"]["buckets"]:
        serials = [doc["serial"] for doc in docs if doc["item"] == bucket["key"]]
        assert [hit["sort"][0] for hit in bucket["last"]["hits"]["hits"]] == serials[:-3:-1]


def test_terms_of_nested_rows(corpus):
    db, docs = corpus
    back = {"back": {"reverse_nested": {}, "aggs": {"n": {"terms": {"field": "item", "size": 1}}}}}
    users = {"terms": {"field": "rows.user", "size": 4, "order": {"back": "desc"}}, "aggs": back}
    aggs = {"rows": {"nested": {"path": "rows"}, "aggs": {"users": users}}}
    assert_holds(db["docs-*"].search(aggs=aggs).aggregations, aggregate(aggs, docs))


def test_scrolls_points_in_time_and_multi_searches(corpus):
    db, docs = corpus
    body = {"size": 1, "aggs": {"top": {"terms": {"field": "item", "size": 2}}}}
    pit = db.request("POST", "/docs-*/_pit", params={"keep_alive": "1m"})["id"]
    answers = [
        db.request("POST", "/docs-*/_search", body, params={"scroll": "1m"}),
        db.request("POST", "/_search", body | {"pit": {"id": pit}}),
        *db.request("POST", "/docs-*/_msearch", [{}, body] * 2)["responses"],
    ]
    expected = most_common((doc["item"] for doc in docs), 2)
    assert [counts(answer["aggregations"]["top"]) for answer in answers] == [expected] * 4


def test_a_number_is_in_one_partition_whatever_its_type(corpus):
    db, docs = corpus
    found = []
    for partition in range(3):
        include = {"partition": partition, "num_partitions": 3}
        found += counts(top(db["docs-*"], {"field": "item", "size": 90, "include": include}))
    assert sorted(found) == sorted(Counter(doc["item"] for doc in docs).items())


def test_long_ids_stay_apart_beside_an_index_of_fractions(db):
    columns = {
        "long": [3, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1],
        "double": [2.5, 3.0, 2.0**53, 2.0**53 + 2, 2.0**63],
    }
    for type, values in columns.items():
        db.create_index(type, mappings={"properties": {"v": {"type": type}}}).put({"v": values})
    found = top(db["*"], {"field": "v", "order": {"_key": "asc"}})
    assert counts(found) == sorted(Counter(columns["long"] + columns["double"]).items())


def test_a_term_that_leads_on_no_shard_wins(db):
    """The long tail is ruled out by a threshold, and is never sent."""
    values = []
    for number in range(4):
        own = [f"local-{number}-{at}" for at in range(30) for _ in range(12)]
        own += ["everywhere"] * 11 + [f"rare-{number}-{at}" for at in range(400)]
        db[f"part-{number}"].bulk({"v": value, "n": 2} for value in own)
        db[f"part-{number}"].refresh()
        values += own
    for order in ("_count", "sum"):
        options = {"field": "v.keyword", "size": 1, "order": {order: "desc"}}
        found = top(db["part-*"], options, {"sum": {"sum": {"field": "n"}}})
        assert found == {
            "doc_count_error_upper_bound": 0,
            "sum_other_doc_count": len(values) - 44,
            "buckets": [{"key": "everywhere", "doc_count": 44, "sum": {"value": 88}}],
        }
    rough = top(db["part-*"], {"field": "v.keyword", "size": 1, "shard_size": 20})
    assert (counts(rough), rough["doc_count_error_upper_bound"]) == ([("local-0-0", 12)], 48)


def test_keys_that_do_not_fit_in_one_round(db):
    """Twenty buckets with 4 MB of keys each are more than a round carries."""
    mappings = {"properties": {"v": {"type": "keyword"}}}
    index = db.create_index("long", mappings=mappings, settings={"number_of_shards": 3})
    values = [f"{at % 190:03}{'x' * 20_000}" for at in range(200)]
    index.bulk(({"id": at, "v": value} for at, value in enumerate(values)), id_field="id")
    index.refresh()
    below = {"top": {"terms": {"field": "v", "size": 12}}}
    aggs = {"all": {"filters": {"filters": [{"match_all": {}}] * 20}, "aggs": below}}
    for bucket in index.search(size=0, aggs=aggs).aggregations["all"]["buckets"]:
        assert counts(bucket["top"]) == most_common(values, 12)
        assert bucket["top"]["sum_other_doc_count"] == 178
