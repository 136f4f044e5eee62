"""The shared secret, mutual TLS between nodes, and TLS and credentials for etcd."""

import subprocess

import pytest

import shoal
from bench.engines.cluster import Cluster, Etcd
from shoal._cli.cluster import ClusterFlags

SECRET = "--cluster-secret", "sixteen-letters-or-more"


def issue(folder):
    """A new authority and a certificate from it: the three files, in the order of the options."""
    folder.mkdir()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for rest in (
        f"-subj /CN={folder.name} -keyout ca.key -out ca.pem",
        "-subj /CN=node -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{request} {rest}".split(), cwd=folder, check=True, capture_output=True)
    return [folder / name for name in ("ca.pem", "cert.pem", "key.pem")]


def options(prefix, files):
    names = (f"--{prefix}-{name}" for name in ("ca", "cert", "key"))
    return [word for pair in zip(names, files, strict=True) for word in pair]


def check_replicates(cluster):
    cluster["n1"].db.create_index("kept")
    cluster.settle()
    assert cluster["n2"].request("PUT", "/kept/_doc/1", {})["_shards"]["successful"] == 2


def check_kept_out(cluster, name, complaint, *given):
    with pytest.raises(ChildProcessError, match=complaint):
        cluster.add(name, *given).start()


def test_a_secret_keeps_other_nodes_out(own_cluster):
    for name in ("n1", "n2"):
        own_cluster.add(name, *SECRET)
    own_cluster.start("n1", "n2")
    check_kept_out(own_cluster, "none", "another secret")
    check_kept_out(own_cluster, "wrong", "another secret", SECRET[0], SECRET[1].upper())
    check_replicates(own_cluster)


def test_mutual_tls_keeps_other_nodes_out(own_cluster, tmp_path):
    ours, theirs = issue(tmp_path / "ours"), issue(tmp_path / "theirs")
    for name in ("n1", "n2"):
        own_cluster.add(name, *options("transport", ours))
    own_cluster.start("n1", "n2")
    check_kept_out(own_cluster, "plain", "TLS")
    check_kept_out(own_cluster, "unsigned", "TLS", *options("transport", [ours[0], *theirs[1:]]))
    check_replicates(own_cluster)


def test_off_loopback_a_node_needs_one_of_the_two(tmp_path):
    flags = ClusterFlags("http://127.0.0.1:1", *[None] * 12, False)
    with pytest.raises(shoal.BadRequest, match="--cluster-secret"):
        flags.join(tmp_path, "192.0.2.1", 9200, any_port=False)


def test_etcd_is_reached_with_tls_and_credentials(needs_etcd, tmp_path):
    ca, certificate, key = files = issue(tmp_path / "etcd")
    etcd = Etcd(tmp_path)
    with Cluster(tmp_path, etcd) as cluster:
        try:
            etcd.start()
            etcd.call("auth/user/add", {"name": "root", "password": "open:sesame"})
            etcd.call("auth/role/add", {"name": "root"})
            etcd.call("auth/user/grant", {"user": "root", "role": "root"})
            etcd.call("auth/enable", {})
            etcd.stop()
            [member], [plain] = etcd.members, etcd.urls
            etcd.urls = [plain.replace("http:", "https:")]
            member.command = [word.replace(plain, etcd.urls[0]) for word in member.command]
            tls = ("--cert-file", certificate, "--key-file", key, "--trusted-ca-file", ca)
            member.launch("--client-cert-auth", *map(str, tls))
            for name in ("n1", "n2"):
                cluster.add(name, *options("etcd", files), "--etcd-user", "root:open:sesame")
            cluster.start("n1", "n2")
            wrong = (*options("etcd", files), "--etcd-user", "root:guess")
            check_kept_out(cluster, "wrong", "etcd refuses", *wrong)
            check_replicates(cluster)
        finally:
            etcd.stop()
