"""Which folders and which nodes a cluster takes in."""

import json
import shutil
import signal
import subprocess
import sys
from base64 import b64encode
from urllib.error import HTTPError

import pytest

import shoal
from bench.engines.cluster import until

BOOKS = [{"id": n, "title": f"volume {n % 7}"} for n in range(300)]


def embedded(path):
    with shoal.open(path) as db:
        books = db.create_index("books", settings={"number_of_shards": 2})
        books.bulk(BOOKS, id_field="id")
        books.delete("0")
        db.request("PUT", "/books/_alias/shelf")


def test_an_embedded_folder_grows_into_a_cluster(own_cluster, tmp_path):
    embedded(tmp_path / "n1")
    shutil.copytree(tmp_path / "n1", tmp_path / "old")
    own_cluster.start("n1")
    own_cluster.start("n2")
    own_cluster.settle()
    assert own_cluster["n2"].db["shelf"].put({"title": "new"}, id="1").version == 2
    assert own_cluster["n1"].stop(signal.SIGTERM) == 0
    own_cluster.settle("yellow")
    shelf = own_cluster["n2"].db["shelf"]
    shelf.refresh()
    assert (shelf.count(), shelf.get("0"), shelf.get("1").source) == (299, None, {"title": "new"})

    with pytest.raises(shoal.BadRequest, match="belongs to a cluster"):
        shoal.open(tmp_path / "n1")
    with pytest.raises(ChildProcessError, match="check --cluster"):
        own_cluster["n1"].start("--cluster", "mistyped")
    with pytest.raises(ChildProcessError, match="old copy"):
        own_cluster.start("old")
    embedded(tmp_path / "stranger")
    with pytest.raises(ChildProcessError, match="can found a cluster but not join one"):
        own_cluster.start("stranger")
    shutil.copytree(tmp_path / "n2", tmp_path / "twin", ignore=shutil.ignore_patterns("owner"))
    with pytest.raises(ChildProcessError, match="copy of this folder"):
        own_cluster.start("twin")
    until(lambda: own_cluster["n2"].db.health()["number_of_nodes"] == 1, "them to stay out")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--cluster demo", "--cluster goes with --etcd"),
        ("--etcd 127.0.0.1:1", "http://HOST:PORT"),
        ("--etcd http://127.0.0.1", "http://HOST:PORT"),
        ("--etcd http://127.0.0.1:65537", "http://HOST:PORT"),
        ("--etcd http://[::1:1", "http://HOST:PORT"),
        ("--etcd http://127.0.0.1:1 --cluster a/b", "a cluster's name"),
        ("--etcd http://127.0.0.1:1 --cluster-secret short", "at least 16"),
        ("--etcd http://127.0.0.1:1 --etcd-user root", "NAME:PASSWORD"),
        (f"--etcd http://127.0.0.1:1 --transport-ca {__file__}", "go together"),
        (f"--etcd http://127.0.0.1:1 --etcd-ca {__file__}", "https://"),
    ],
)
def test_bad_options_get_one_line(tmp_path, options, complaint):
    command = [sys.executable, "-m", "shoal", "serve", tmp_path / "data", "--port", "0"]
    done = subprocess.run([*command, *options.split()], capture_output=True, text=True, timeout=60)
    assert done.returncode
    assert complaint in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "data").exists()


def test_a_node_does_not_join_others_of_another_protocol(own_cluster):
    member = {"name": "later", "session": "s", "transport": "", "http": "", "protocol": 99}
    pair = {"key": f"/shoal/{own_cluster.name}/nodes/x", "value": json.dumps(member)}
    own_cluster.etcd.call("kv/put", {k: b64encode(v.encode()).decode() for k, v in pair.items()})
    with pytest.raises(ChildProcessError, match=r"\[later\] speaks protocol 99"):
        own_cluster.start("n1")


def test_the_master_compacts_etcd(own_cluster):
    # The same command, but with minutes that pass quickly.
    hurry = "import shoal._cluster.etcd.upkeep as u; u.COMPACT_SECONDS = 0.1; import shoal.__main__"
    node = own_cluster.add("n1")
    node.command[1:3] = ["-c", hurry]
    key = b64encode(b"/shoal/x").decode()
    revision = own_cluster.etcd.call("kv/put", {"key": key})["header"]["revision"]
    node.start()

    def is_compacted():
        try:
            own_cluster.etcd.call("kv/range", {"key": key, "revision": revision})
        except HTTPError as error:
            with error:
                return b"compacted" in error.read()

    until(is_compacted, "a compaction")
