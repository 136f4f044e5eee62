"""A handle reads its own writes on every copy."""


def test_every_copy_shows_a_handles_writes(cluster):
    settings = {"number_of_shards": 3, "number_of_replicas": 1}
    cluster["n1"].db.create_index("own", settings=settings, aliases={"mine": {}})
    cluster.settle()
    written = 0
    for node in cluster.nodes.values():
        for preference in ("_primary", "_replica", "_local", None):
            node.db["own"].put({"n": written})
            node.db["mine"].bulk([{"n": written + 1}, {"n": written + 2}])
            written += 3
            assert node.db["mine"].count(preference=preference) == written
        node.request("POST", "/own/_doc", {"n": written})
        written += 1
        assert node.db.sql("SELECT COUNT(*) FROM own").rows[0][0] == written


def test_a_reindex_through_one_node_copies_what_another_acknowledged(cluster):
    settings = {"number_of_shards": 3, "number_of_replicas": 1, "refresh_interval": "1h"}
    cluster["n1"].db.create_index("source", settings=settings)
    cluster.settle()
    cluster["n2"].db["source"].bulk({"n": n} for n in range(30))
    body = {"source": {"index": "source"}, "dest": {"index": "copy"}}
    assert cluster["n3"].request("POST", "/_reindex", body)["created"] == 30
    assert cluster["n3"].db["copy"].count() == 30


def test_searches_go_on_after_a_write_when_a_node_has_died(own_cluster):
    own_cluster.start("n1", "n2")
    own_cluster.settle()
    books = own_cluster["n1"].db.create_index("books", settings={"number_of_shards": 2})
    own_cluster.settle()
    books.bulk({"n": n} for n in range(10))
    own_cluster["n2"].stop()
    assert books.count() == 10
