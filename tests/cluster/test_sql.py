"""SQL over shards on several real nodes."""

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
