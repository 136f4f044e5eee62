"""Random trees of aggregations agree with the twin, however the documents are laid out."""

from random import Random

import pytest

import shoal
from tests.aggregations import generate
from tests.aggregations.twin import aggregate, assert_holds, matches

# Documents, shards, refreshes, whether some are deleted or nested, and the depth of the trees.
LAYOUTS = {
    "one dense segment of several windows": (8500, 1, 1, False, 2),
    "nested rows across windows": (2600, 1, 1, True, 2),
    "shards, segments and deletions": (300, 3, 4, True, 3),
    "more shards than documents": (4, 6, 2, True, 3),
}


@pytest.fixture(scope="module", params=LAYOUTS.values(), ids=LAYOUTS)
def corpus(request):
    count, shards, refreshes, untidy, depth = request.param
    random = Random(count)
    docs = list(generate.documents(random, count, nested=untidy))
    with shoal.open() as db:
        settings = {"number_of_shards": shards, "refresh_interval": "-1"}
        index = db.create_index("docs", mappings=generate.MAPPINGS, settings=settings)
        for part in range(refreshes):
            index.bulk(docs[part::refreshes], id_field="serial")
            index.refresh()
        if untidy:
            for doc in random.sample(docs, min(count // 4, 60)):
                index.delete(doc["serial"])
                docs.remove(doc)
        else:
            index.force_merge(max_num_segments=1)
        index.refresh()
        yield index, docs, depth


def test_trees_agree(corpus):
    index, docs, depth = corpus
    for seed in range(25 if len(docs) > 1000 else 150):
        random = Random(seed)
        aggs = {"top": generate.tree(random, depth)}
        query = generate.query(random, "") if random.random() < 0.4 else None
        found = index.search(query, size=0, aggs=aggs).aggregations
        matching = [doc for doc in docs if query is None or matches(query, doc)]
        assert_holds(found, aggregate(aggs, matching, docs), f"seed {seed}: {query} {aggs}\n")


def test_pages_of_a_composite_add_up(corpus):
    index, docs, _ = corpus
    for seed in range(6):
        options = generate.composite(Random(seed))["composite"]
        below = {"sum": {"sum": {"field": "x"}}}
        whole = {"all": {"composite": options | {"size": None}, "aggs": below}}
        expected = aggregate(whole, docs)["all"]["buckets"]
        options["size"], found = len(expected) // 4 + 1, []
        while True:
            aggs = {"page": {"composite": options, "aggs": below}}
            page = index.search(size=0, aggs=aggs).aggregations["page"]
            if not page["buckets"]:
                break
            found += page["buckets"]
            options["after"] = page["after_key"]
        assert_holds(found, expected, f"seed {seed}")


def test_top_hits_are_the_best_of_each_bucket(corpus):
    index, docs, _ = corpus
    best = {"top_hits": {"from": 1, "size": 3, "sort": [{"n": "desc"}, "serial"]}}
    aggs = {"words": {"terms": {"field": "words"}, "aggs": {"best": best}}}
    buckets = index.search(size=0, aggs=aggs).aggregations["words"]["buckets"]
    assert {bucket["key"] for bucket in buckets} == {word for doc in docs for word in doc["words"]}
    for bucket in buckets:
        members = [doc for doc in docs if bucket["key"] in doc["words"]]
        members.sort(key=lambda doc: (-doc["n"], doc["serial"]))
        assert bucket["best"]["hits"]["total"]["value"] == len(members)
        assert [hit["_source"] for hit in bucket["best"]["hits"]["hits"]] == members[1:4]
