"""A large shard, which several threads aggregate, against a search with a timeout: one pass."""

from random import Random

import pytest

import shoal
from tests.aggregations import generate
from tests.aggregations.twin import assert_holds

# Two slices need 131,072 matches.
COUNT = 150_000


@pytest.fixture(scope="module")
def large():
    random = Random(0)
    samples = list(generate.documents(random, 3000, nested=False))
    docs = (
        samples[serial * len(samples) // COUNT] | {"serial": serial, "n": random.randrange(-5, 20)}
        for serial in range(COUNT)
    )
    with shoal.open() as db:
        index = db.create_index("large", mappings=generate.MAPPINGS)
        index.bulk(docs, id_field="serial")
        for serial in range(0, COUNT, 5000):
            index.delete(serial)
        index.refresh()
        yield db


def test_trees_agree(large):
    for seed in range(40):
        random = Random(seed)
        aggs = {"top": generate.tree(random, 2)}
        query = {"range": {"serial": {"gte": 7000}}} if random.random() < 0.5 else None
        sliced, whole = (
            large["large"].search(query, size=0, aggs=aggs, timeout=timeout).aggregations
            for timeout in (None, "1h")
        )
        assert_holds(sliced, whole, f"seed {seed}: {query} {aggs}\n")


def test_a_least_count_is_of_the_whole_shard(large):
    def buckets(**least):
        terms = {"terms": {"field": "n", "size": 30, **least}}
        aggs = {"top": terms | {"aggs": {"sum": {"sum": {"field": "serial"}}}}}
        return large["large"].search(size=0, aggs=aggs).aggregations["top"]["buckets"]

    assert len(buckets()) == 25
    assert buckets(min_doc_count=5000, shard_min_doc_count=5000) == buckets()


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT word, n, COUNT(*), SUM(x), MIN(at), MAX(serial) FROM large GROUP BY word, n",
        "SELECT n, STDDEV_POP(x), COUNT(DISTINCT word) FROM large GROUP BY n ORDER BY n DESC",
        "SELECT serial % 3, AVG(x) FROM large WHERE serial > 100 GROUP BY serial % 3",
        "SELECT serial, SUM(n) FROM large GROUP BY serial ORDER BY SUM(n) DESC, serial LIMIT 9",
        "SELECT COUNT(*), COUNT(DISTINCT serial), SUM(serial), SUM(x) FROM large",
    ],
)
def test_statements_agree(large, statement):
    sliced = large.request("POST", "/_sql", {"query": statement})
    assert sliced["rows"]
    assert_holds(
        sliced, large.request("POST", "/_sql", {"query": statement, "request_timeout": "1h"})
    )


def test_the_one_pass_is_right(large):
    kept = [serial for serial in range(COUNT) if serial % 5000]
    statement = "SELECT COUNT(DISTINCT serial), SUM(serial) FROM large"
    assert large.sql(statement).rows == [[len(kept), sum(kept)]]
