"""SQL over shards on several real nodes."""

from collections import Counter
from statistics import median

import pytest

import shoal


@pytest.fixture(scope="module")
def nodes(cluster):
    settings = {"number_of_shards": 5, "number_of_replicas": 1}
    index = cluster["n1"].db.create_index("ledger", settings=settings)
    cluster.settle()
    index.bulk({"n": n, "note": f"Kind {n % 3}"} for n in range(30))
    index.refresh()
    return [node.db for node in cluster.nodes.values()]


def test_every_node_gives_the_same_groups(nodes):
    statement = """SELECT note, SUM(IIF(n % 2 = 0, n, 0)) AS even FROM ledger
        WHERE note LIKE ? AND n + 1 > 3 GROUP BY note ORDER BY even DESC"""
    for db in nodes:
        assert db.sql(statement, ["K%"]).rows == [["Kind 1", 80], ["Kind 2", 68], ["Kind 0", 60]]


@pytest.mark.parametrize("grouping", ["", "GROUP BY n"])
def test_any_node_turns_or_closes_a_cursor(nodes, grouping):
    first = {"query": f"SELECT n FROM ledger {grouping} ORDER BY -n", "fetch_size": 7}
    page = nodes[0].request("POST", "/_sql", first)
    rows = page["rows"]
    while "cursor" in page:
        page = nodes[len(rows) % 3].request("POST", "/_sql", {"cursor": page["cursor"]})
        rows += page["rows"]
    assert rows == [[n] for n in reversed(range(30))]

    body = {"cursor": nodes[0].request("POST", "/_sql", first)["cursor"]}
    assert nodes[1].request("POST", "/_sql/close", body) == {"succeeded": True}
    with pytest.raises(shoal.NotFound):
        nodes[2].request("POST", "/_sql", body)


def test_exact_aggregates_and_terms(nodes):
    index = nodes[0].create_index("visits", settings={"number_of_shards": 9})
    docs = [{"page": n * n % 211, "user": [n * 37 + k for k in range(60)]} for n in range(1500)]
    index.bulk(docs)
    index.refresh()
    pages = Counter(doc["page"] for doc in docs)
    best = sorted(pages.items(), key=lambda pair: (-pair[1], pair[0]))[:3]
    for db in nodes:
        found = db["visits"].search(aggs={"top": {"terms": {"field": "page", "size": 3}}})
        buckets = found.aggregations["top"]["buckets"]
        assert [(bucket["key"], bucket["doc_count"]) for bucket in buckets] == best
        statement = "SELECT COUNT(DISTINCT user), PERCENTILE(page, 50) FROM visits"
        assert db.sql(statement).rows == [[1499 * 37 + 60, median(pages.elements())]]


def test_the_pages_of_groups_show_one_moment(nodes):
    index = nodes[0].create_index("moving", settings={"number_of_shards": 3})
    index.bulk(({"id": n, "n": n} for n in range(6)), id_field="id")
    index.refresh()
    first = {"query": "SELECT n, COUNT(*) FROM moving GROUP BY n", "fetch_size": 1}
    page = nodes[0].request("POST", "/_sql", first)
    index.put({"n": 5}, id=0, refresh=True)
    rows = page["rows"]
    while "cursor" in page:
        page = nodes[1].request("POST", "/_sql", {"cursor": page["cursor"]})
        rows += page["rows"]
    assert rows == [[n, 1] for n in range(6)]
