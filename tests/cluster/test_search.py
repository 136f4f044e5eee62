"""Searching through any node of three gives what one process gives."""

import pytest

import shoal

DOCS = [
    {"n": n, "shop": "abc"[n % 3], "text": "tea " * (n % 4) + "rice " * (n % 7)} for n in range(200)
]
MAPPINGS = {"properties": {"shop": {"type": "keyword"}}}
TEA = {"match": {"text": "tea rice"}}


def fill(db, replicas):
    settings = {"number_of_shards": 5, "number_of_replicas": replicas}
    index = db.create_index("goods", mappings=MAPPINGS, settings=settings)
    index.bulk(DOCS, id_field="n")
    return index


@pytest.fixture(scope="module")
def nodes(cluster):
    index = fill(cluster["n1"].db, 1)
    cluster.settle()
    index.refresh()
    return list(cluster.running.values())


@pytest.mark.parametrize(
    "body",
    [
        {"query": TEA, "sort": ["_score", "n"], "highlight": {"fields": {"text": {}}}},
        {"query": TEA, "sort": {"n": "desc"}, "from": 80, "size": 40},
        {"sort": "n", "collapse": {"field": "shop", "inner_hits": {"name": "in", "sort": "n"}}},
        {
            "size": 0,
            "aggs": {"by": {"terms": {"field": "shop"}, "aggs": {"n": {"stats": {"field": "n"}}}}},
        },
    ],
)
@pytest.mark.parametrize("kind", ["query_then_fetch", "dfs_query_then_fetch"])
def test_a_search(nodes, local_db, body, kind):
    fill(local_db, 0).refresh()
    answers = [
        db.request("POST", "/goods/_search", body, params={"search_type": kind}) | {"took": 0}
        for db in [local_db, *nodes]
    ]
    assert answers[1:] == answers[:1] * 3


def test_counts_values_and_sql(nodes):
    for node in nodes:
        goods = node.db["goods"]
        assert goods.count("shop:a") == 67
        assert list(goods.values("n", "shop:b")) == list(range(1, 200, 3))
        assert list(goods.search_many(["n:5", "n:500", "shop:c"]).lengths) == [1, 0, 10]
        assert node.request("GET", "/goods/_explain/9", {"query": TEA})["matched"]
        rows = node.db.sql("SELECT shop, MAX(n) FROM goods GROUP BY shop").rows
        assert [tuple(row) for row in rows] == [("a", 198), ("b", 199), ("c", 197)]


def open_contexts(node):
    stats = node.request("GET", "/goods/_stats/search")
    return stats["_all"]["total"]["search"]["open_contexts"]


def test_any_node_continues_a_scroll(nodes):
    body = {"size": 70, "sort": "n"}
    page, seen = nodes[0].request("POST", "/goods/_search", body, params={"scroll": "1m"}), []
    again = {"scroll_id": page["_scroll_id"], "scroll": "1m"}
    for node in nodes[::-1]:
        seen += [hit["_source"] for hit in page["hits"]["hits"]]
        page = node.request("POST", "/_search/scroll", again)
    assert (seen, page["hits"]["hits"]) == (DOCS, [])
    assert open_contexts(nodes[0]) > 0
    assert nodes[1].request("DELETE", "/_search/scroll/_all") == {"succeeded": True, "num_freed": 5}
    assert open_contexts(nodes[0]) == 0
    with pytest.raises(shoal.NotFound):
        nodes[2].request("POST", "/_search/scroll", again)


def test_pages_that_are_read_ahead_follow_each_other_through_any_node(nodes):
    page = {"size": 3, "sources": [{"n": {"terms": {"field": "n"}}}]}
    body = {"size": 3, "sort": "n", "aggs": {"a": {"composite": page}}}
    for at in range(0, len(DOCS), 3):
        found = nodes[at // 3 % 3].request("POST", "/goods/_search", body)
        hits, buckets = found["hits"]["hits"], found["aggregations"]["a"]["buckets"]
        assert [hit["_source"] for hit in hits] == DOCS[at : at + 3]
        assert [bucket["key"]["n"] for bucket in buckets] == [hit["sort"][0] for hit in hits]
        body["search_after"], page["after"] = hits[-1]["sort"], buckets[-1]["key"]


def test_more_than_1024_clauses(nodes):
    query = {"match": {"text": "tea " + " ".join(f"w{n}" for n in range(2000))}}
    dfs = {"search_type": "dfs_query_then_fetch"}
    found = nodes[0].request("POST", "/goods/_search", {"query": query}, params=dfs)
    assert found["hits"]["total"]["value"] == 150


def test_a_point_in_time_holds_on_every_node(nodes):
    later = nodes[0].db.create_index("later", settings={"number_of_shards": 3})
    later.put({"n": 0}, refresh=True)
    id = nodes[0].request("POST", "/later/_pit", params={"keep_alive": "1m"})["id"]
    later.bulk(DOCS)
    later.refresh()
    for node in nodes:
        assert node.request("POST", "/_search", {"pit": {"id": id}})["hits"]["total"]["value"] == 1
    assert nodes[1].request("DELETE", "/_pit", {"id": id})["num_freed"] == 3


def test_shards_that_a_dead_node_took_are_reported(own_cluster):
    own_cluster.start("n1", "n2")
    own_cluster.settle()
    index = fill(own_cluster["n1"].db, 0)
    own_cluster.settle()
    index.refresh()
    lost = {int(copy["shard"]) for copy in own_cluster.copies("goods") if copy["node"] == "n2"}
    left = sum(index.shard_for(str(doc["n"])) not in lost for doc in DOCS)
    own_cluster["n2"].stop()
    found = own_cluster["n1"].request("GET", "/goods/_search")
    assert {failure["shard"] for failure in found["_shards"]["failures"]} == lost
    assert found["hits"]["total"]["value"] == left
    strictly = {"allow_partial_search_results": "false"}
    with pytest.raises(shoal.Unavailable):
        own_cluster["n1"].request("GET", "/goods/_search", params=strictly)


def test_guessed_fields_lose_nothing_on_any_copy(cluster, nodes):
    settings = {"number_of_shards": 3, "number_of_replicas": 1}
    first, second = (node.db["guessed"] for node in nodes[:2])
    nodes[0].db.create_index("guessed", settings=settings)
    cluster.settle()
    long = "x" * 300
    first.bulk(({"n": n, "id": 2**53 + 1, "s": long} for n in range(30)), refresh=True)
    second.put({"n": 0.25}, refresh=True)
    with pytest.raises(shoal.BadRequest, match="would lose digits"):
        second.put({"id": 0.5})
    for node in nodes * 2:
        assert node.db.sql("SELECT SUM(n), MAX(id) FROM guessed").rows == [[435.25, 2**53 + 1]]
        found = node.db["guessed"].search(
            size=2, sort="n", aggs={"s": {"terms": {"field": "s.keyword"}}}
        )
        assert [hit.sort for hit in found.hits] == [[0], [0.25]]
        assert found.aggregations["s"]["buckets"] == [{"key": long, "doc_count": 30}]
