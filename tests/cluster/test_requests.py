"""Three real nodes on a real etcd, none of which fails."""

import json
import random
import subprocess
import sys

import pytest

import shoal


def make(cluster, name, shards=3, replicas=1, **settings):
    settings |= {"number_of_shards": shards, "number_of_replicas": replicas}
    cluster["n1"].db.create_index(name, settings=settings)
    cluster.settle()
    return [node.db[name] for node in cluster.nodes.values()]


def table(node, name):
    return node.request("GET", f"/_cat/{name}", params={"format": "json"})


def test_the_nodes_agree_on_one_master(cluster):
    masters = {table(node, "master")[0]["node"] for node in cluster.nodes.values()}
    listed = {row["name"]: row["master"] for row in table(cluster["n2"], "nodes")}
    assert sorted(listed) == ["n1", "n2", "n3"]
    assert {name for name, mark in listed.items() if mark == "*"} == masters
    assert len(masters) == 1
    info = cluster["n3"].request("GET", "/_nodes/process")["nodes"].values()
    pids = {name: node.process.pid for name, node in cluster.nodes.items()}
    assert {node["name"]: node["process"]["id"] for node in info} == pids


def test_any_node_takes_any_write_and_every_copy_has_it(cluster):
    indices = make(cluster, "spread")
    for number in range(30):
        indices[number % 3].put({"n": number}, id=str(number))
    indices[1].update("7", {"n": -7})
    indices[2].delete("8")
    with pytest.raises(shoal.Conflict):
        indices[0].put({"n": 0}, id="9", if_seq_no=99, if_primary_term=1)
    wanted = [{"n": -7} if n == 7 else None if n == 8 else {"n": n} for n in range(30)]
    for node in cluster.nodes.values():
        for preference in ("_primary", "_replica", "_local", "mine", None):
            body, params = {"ids": list(range(30))}, {"preference": preference}
            docs = node.request("GET", "/spread/_mget", body, params=params)["docs"]
            assert [doc.get("_source") for doc in docs] == wanted
    assert cluster["n2"].request("POST", "/spread/_refresh")["_shards"]["successful"] == 6
    counted = cluster["n3"].request("GET", "/spread/_stats/docs")["_all"]
    assert (counted["primaries"]["docs"]["count"], counted["total"]["docs"]["count"]) == (29, 58)
    places = [(row["shard"], row["node"]) for row in cluster.copies("spread")]
    assert len(set(places)) == 6


def test_a_load_with_ids_of_its_own_widens_on_every_copy(cluster, tmp_path):
    indices = make(cluster, "loaded")
    (tmp_path / "whole.csv").write_text("_id,n\n" + "".join(f"a{n},{n}\n" for n in range(9)))
    indices[0].load(tmp_path / "whole.csv")
    indices[1].bulk([{"_id": f"b{n}", "_source": {"n": 0.5}} for n in range(9)], refresh=True)
    assert (indices[2].get("a3").source, indices[2].get("b3").source) == ({"n": 3}, {"n": 0.5})
    for preference in ("_primary", "_replica"):
        found = indices[2].search(aggs={"n": {"sum": {"field": "n"}}}, preference=preference)
        assert found.aggregations["n"]["value"] == 40.5


def test_whole_numbers_widen_to_big_integers_on_every_copy(cluster):
    indices = make(cluster, "ids")
    indices[0].bulk([{"n": n} for n in range(-3, 6)], refresh=True)
    indices[1].put({"n": 2**64 + 1}, refresh=True)
    for index, preference in zip(indices, ("_primary", "_replica", "_local"), strict=True):
        found = index.search({"range": {"n": {"gt": -2}}}, sort="n", preference=preference)
        assert [hit.source["n"] for hit in found.hits] == [*range(-1, 6), 2**64 + 1]


def test_a_bulk_answers_alike_through_each_node(cluster):
    def lines(index):
        for n in range(12):
            yield from ({"index": {"_index": index, "_id": n}}, {"n": n, f"field{n % 4}": "x"})
        yield from ({"create": {"_index": index, "_id": 1}}, {"n": 1})
        yield from ({"index": {"_index": index, "_id": "bad"}}, {"n": "text"})
        yield from ({"update": {"_index": index, "_id": 2, "_source": ["m"]}}, {"doc": {"m": 1}})
        yield from ({"update": {"_index": index, "_id": 99}}, {"doc": {"m": 1}})
        yield {"delete": {"_index": index, "_id": 3}}

    answers = []
    for name, node in cluster.nodes.items():
        make(cluster, index := f"bulk-{name}")
        uuid = node.request("GET", f"/{index}/_settings")[index]["settings"]["index"]["uuid"]
        answer = node.request("POST", "/_bulk", list(lines(index)))["items"]
        answers.append(json.dumps(answer).replace(index, "bulk").replace(uuid, "uuid"))
    assert len(set(answers)) == 1
    items = [next(iter(item.values())) for item in json.loads(answers[0])]
    assert [item["status"] for item in items] == [201] * 12 + [409, 400, 200, 404, 200]
    assert items[0]["_shards"] == {"total": 2, "successful": 2, "failed": 0}
    assert items[14]["get"]["_source"] == {"m": 1}


def test_reads_rotate_unless_a_preference_holds_them(cluster):
    [index, *_] = make(cluster, "turns", shards=1, replicas=2)
    index.put({}, id="1")

    def spread(preference):
        def gets():
            stats = cluster["n1"].request("GET", "/turns/_stats/get", params={"level": "shards"})
            return [copy["get"]["total"] for copy in stats["indices"]["turns"]["shards"]["0"]]

        before = gets()
        for _ in range(6):
            cluster["n1"].request("GET", "/turns/_doc/1", params={"preference": preference})
        return [now - then for now, then in zip(gets(), before, strict=True)]

    assert spread(None) == [2, 2, 2]
    assert spread("_primary") == [6, 0, 0]
    assert spread("_replica")[0] == 0
    assert sorted(spread("_only_local")) == sorted(spread("session-7")) == [0, 0, 6]


def test_only_local_fails_on_a_node_without_the_shard(cluster):
    make(cluster, "lone", shards=1, replicas=0)
    other = next(node for name, node in cluster.nodes.items() if name != cluster.primary("lone"))
    with pytest.raises(shoal.Unavailable, match="_only_local"):
        other.request("GET", "/lone/_doc/1", params={"preference": "_only_local"})


def test_a_replica_without_a_node_is_explained_and_can_be_waited_for(cluster):
    node = cluster["n2"]
    node.db.create_index("wide", settings={"number_of_replicas": 3})
    cluster.settle("yellow")
    why = node.request("GET", "/_cluster/allocation/explain")
    assert (why["index"], why["primary"], why["can_allocate"]) == ("wide", False, "no")
    assert [decision["node_decision"] for decision in why["node_allocation_decisions"]] == [
        "no"
    ] * 3
    params = {"wait_for_active_shards": "all", "timeout": "100ms"}
    with pytest.raises(shoal.Unavailable) as refusal:
        node.request("PUT", "/wide/_doc/1", {}, params=params)
    assert refusal.value.type == "unavailable_shards_exception"
    node.request("PUT", "/wide/_settings", {"number_of_replicas": 2})
    done = node.request("PUT", "/wide/_doc/1", {}, params={"wait_for_active_shards": "all"})
    assert (done["result"], done["_shards"]["successful"]) == ("created", 3)


def test_a_change_through_one_node_is_known_to_the_others_when_it_is_answered(cluster):
    n1, n2, n3 = cluster.nodes.values()
    pipeline = {"processors": [{"set": {"field": "seen", "value": True}}]}
    n1.request("PUT", "/_ingest/pipeline/mark", pipeline)
    n2.request("PUT", "/made/_doc/1", {"new": 1}, params={"pipeline": "mark"})
    assert n3.db["made"].get("1").source == {"new": 1, "seen": True}
    assert "new" in n1.request("GET", "/made/_mapping")["made"]["mappings"]["properties"]
    n1.request("POST", "/made/_close")
    with pytest.raises(shoal.IndexClosed):
        n2.db["made"].get("1")
    n3.request("POST", "/made/_open")
    assert n2.db["made"].put({}, id="1").version == 2
    n2.request("DELETE", "/made")
    assert not n3.request("HEAD", "/made")


def test_a_change_too_large_for_one_request_to_etcd(cluster):
    note = {
        f"cluster.metadata.note{n}": random.Random(n).randbytes(30_000).hex() for n in range(70)
    }
    cluster["n1"].request("PUT", "/_cluster/settings", {"persistent": note})
    cluster.settle()
    seen = cluster["n3"].request("GET", "/_cluster/settings", params={"flat_settings": True})
    assert seen["persistent"] == note
    cluster["n2"].request("PUT", "/_cluster/settings", {"persistent": {"cluster.metadata.*": None}})


def test_a_task_is_found_through_any_node(cluster):
    make(cluster, "tasked")[0].put({}, id="1", refresh=True)
    body, params = {"query": {"match_all": {}}}, {"wait_for_completion": False}
    id = cluster["n1"].request("POST", "/tasked/_delete_by_query", body, params=params)["task"]
    done = cluster["n2"].request("GET", f"/_tasks/{id}", params={"wait_for_completion": True})
    assert done["response"]["deleted"] == 1


def test_a_backup_of_the_cluster_opens_as_one_folder(cluster, tmp_path):
    make(cluster, "saved")[0].bulk(({"n": n} for n in range(50)), id_field="n")
    subprocess.run(
        [sys.executable, "-m", "shoal", "backup", cluster["n2"].url, tmp_path / "copy"], check=True
    )
    with shoal.open(tmp_path / "copy") as db:
        assert db["saved"].count() == 50
        assert db["saved"].put({}, id="1").version == 2


def test_metrics_add_up_over_the_nodes(cluster):
    make(cluster, "metered")[0].bulk(({"n": n} for n in range(30)), refresh=True)
    pages = [node.request("GET", "/metrics") for node in cluster.nodes.values()]
    samples = [line.rsplit(" ", 1) for page in pages for line in page.splitlines()]

    def total(sample):
        return sum(float(value) for name, value in samples if name == sample)

    assert total('shoal_index_documents{index="metered"}') == 30
    assert total('shoal_index_indexed_total{index="metered"}') == 30
    stats = cluster["n1"].request("GET", "/metered/_stats")["_all"]["total"]
    assert total('shoal_index_segments{index="metered"}') == stats["segments"]["count"]
    for state in ("active", "unassigned"):
        reported = cluster["n1"].db.health()[f"{state}_shards"]
        assert total(f'shoal_shards{{state="{state}"}}') == reported
