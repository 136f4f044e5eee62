"""Real nodes on an etcd that is full, or that the first release has filled."""

import json
import shutil
import signal
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest

import shoal
from bench.engines.cluster import Cluster, Etcd, until
from tests.promises.test_stored_data import known_part

FIRST_RELEASE = Path(__file__).with_name("first_release")
"""The folder of a cluster's one node, its keys in etcd, and answers that it gave. The first release
made them with parts of 480 bytes and a snapshot every 8 changes, so that the log has both."""


def encoded(text):
    return b64encode(text.encode()).decode()


def test_a_cluster_of_the_first_release_carries_on(etcd, tmp_path):
    for key, value in json.loads((FIRST_RELEASE / "etcd.json").read_text()).items():
        etcd.call("kv/put", {"key": encoded(key), "value": value})
    shutil.copytree(FIRST_RELEASE / "n1", tmp_path / "n1")

    def keys(folder):
        start, end = (encoded(f"/shoal/first/{folder}{last}") for last in "/0")
        return etcd.call("kv/range", {"key": start, "range_end": end}).get("kvs", [])

    with Cluster(tmp_path, etcd, "first") as cluster:
        cluster.start("n1")
        cluster.settle()
        for path, recorded in json.loads((FIRST_RELEASE / "answers.json").read_text()).items():
            assert known_part(cluster["n1"].request("GET", path), recorded) == recorded, path
        cluster["n1"].db["books"].put({"title": "Ulysses", "pages": 730}, id="3", refresh=True)
        until(lambda: keys("snapshots") and not keys("parts"), "a snapshot of the old log")
        cluster["n1"].stop(signal.SIGTERM)
        cluster.start("n1", "n2")
        cluster.settle()
        assert cluster["n2"].request("GET", "/shelf/_count?q=pages:730 OR all:dune")["count"] == 2


def test_the_quota_alarm_is_named_and_the_cluster_carries_on_after_the_cure(needs_etcd, tmp_path):
    etcd = Etcd(tmp_path)
    etcd.members[0].command += ["--quota-backend-bytes", str(2 << 20)]

    def blocks(node):
        return node.db.health().get("cluster_blocks")

    with Cluster(tmp_path, etcd) as cluster:
        try:
            etcd.start()
            cluster.start("n1", "n2")
            books = cluster["n1"].db.create_index("books")
            books.put({"n": 1}, id="1")
            cluster.settle()
            with suppress(HTTPError):
                for _ in range(200):
                    etcd.call("kv/put", {"key": encoded("other"), "value": encoded("x" * 100_000)})

            for node in cluster.nodes.values():
                until(lambda node=node: blocks(node), "health to name the alarm")
                assert node.db.health()["status"] == "yellow"
                assert "alarm disarm" in blocks(node)[0]["reason"]
            with pytest.raises(shoal.Unavailable, match="NOSPACE"):
                cluster["n2"].db.create_index("refused")
            with pytest.raises(shoal.Unavailable, match="NOSPACE"):
                books.put({"new": 1}, id="refused")
            with pytest.raises(ChildProcessError, match="NOSPACE"):
                cluster.start("n3")
            assert books.put({"n": 2}, id="2").result == "created"
            survivor = cluster["n2" if cluster.primary("books") == "n1" else "n1"]
            cluster[cluster.primary("books")].stop()
            with pytest.raises(shoal.Error, match="NOSPACE"):
                survivor.request("PUT", "/books/_doc/2", {"n": 2}, params={"timeout": "1s"})

            revision = etcd.call("maintenance/status", {})["header"]["revision"]
            etcd.call("kv/compaction", {"revision": revision, "physical": True})
            etcd.call("maintenance/defragment", {})
            for alarm in etcd.call("maintenance/alarm", {"action": "GET"})["alarms"]:
                etcd.call("maintenance/alarm", alarm | {"action": "DEACTIVATE"})

            survivor.db["books"].put({"new": 1}, id="3")
            cluster.start(*(cluster.nodes.keys() - cluster.running.keys()))
            cluster.settle()
            assert not blocks(survivor)
            assert cluster["n3"].db["books"].get("2").source == {"n": 2}
        finally:
            etcd.stop()
