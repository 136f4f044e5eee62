"""The shared secret, mutual TLS between nodes, and TLS and credentials for etcd."""

import base64
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from cryptography import x509

import shoal
from bench.engines.cluster import HOST, Cluster, Etcd, free_ports
from shoal._cli.cluster import ClusterFlags
from shoal._cluster import authority, network, wire
from shoal._cluster.security import Credentials, Security
from shoal._state.cluster_state import ClusterState, Member
from tests.cluster.relay import Relay

SECRET = "--cluster-secret", "sixteen-letters-or-more"
RELAYED = "127.0.0.2"


def issue(folder):
    """A new authority and a certificate from it: the three files, in the order of the options."""
    folder.mkdir()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for rest in (
        f"-subj /CN={folder.name} -keyout ca.key -out ca.pem",
        "-subj /CN=node -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        f"-addext subjectAltName=IP:{HOST},IP:{RELAYED} -addext basicConstraints=CA:FALSE",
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


@pytest.mark.parametrize("given", ["nothing", "secret", "secret and certificates"])
def test_neither_the_secret_nor_a_document_crosses_the_network_in_the_clear(etcd, tmp_path, given):
    """With nothing, the relays do see the document, which shows that they would."""
    with socket.socket() as probe:
        try:
            probe.bind((RELAYED, 0))
        except OSError:
            pytest.skip("this system has one loopback address")
    text, flags = "words-that-only-the-nodes-may-read", [*SECRET] * ("secret" in given)
    if "certificates" in given:
        flags += options("transport", issue(tmp_path / "ours"))
    with ExitStack() as stack:

        def relay(address, port):
            return stack.enter_context(closing(Relay(address, (HOST, port))))

        to_etcd = relay((HOST, 0), int(etcd.urls[0].rpartition(":")[2]))
        relayed = SimpleNamespace(urls=[f"http://{HOST}:{to_etcd.port}"])
        cluster = stack.enter_context(Cluster(tmp_path, relayed, given.replace(" ", "-")))
        to_nodes = [relay((RELAYED, port), port) for port in free_ports(2)]
        for name, own, http in zip(("n1", "n2"), to_nodes, free_ports(2), strict=True):
            relay((RELAYED, http), http)
            ports = ("--port", http, "--transport-port", own.port)
            cluster.add(name, "--publish-host", RELAYED, *ports, *flags)
        cluster.start("n1", "n2")
        check_replicates(cluster)
        cluster["n1"].db["kept"].put({"text": text})
    assert any(relay.saw(text) for relay in to_nodes) == (given == "nothing")
    assert to_etcd.saw("/nodes/") and not to_etcd.saw(text)
    for spelling in (SECRET[1], base64.b64encode(SECRET[1].encode()).decode().rstrip("=")):
        assert not any(relay.saw(spelling) for relay in (to_etcd, *to_nodes))


def test_with_certificates_a_secret_is_still_demanded(own_cluster, tmp_path):
    files = options("transport", issue(tmp_path / "ours"))
    own_cluster.add("n1", *files, *SECRET).start()
    check_kept_out(own_cluster, "none", "another secret", *files)
    check_kept_out(own_cluster, "wrong", "another secret", *files, SECRET[0], SECRET[1].upper())
    check_kept_out(own_cluster, "uncertified", "TLS", *SECRET)


def test_a_frozen_node_is_not_said_to_have_another_secret(monkeypatch):
    """The kernel accepts a frozen process's connections, as it does those of this socket."""
    monkeypatch.setattr(network, "_OPTIONS", network._PROBE_OPTIONS)
    credentials = Credentials(Security(SECRET[1].encode()), b"salt")
    transport = network.NetworkTransport(SimpleNamespace(id="own"), "session", credentials)
    with socket.create_server((HOST, 0)) as silent, closing(transport):
        frozen = Member("n2", "other", f"{HOST}:{silent.getsockname()[1]}", "", 1)
        transport.learn(ClusterState("", members={"frozen": frozen}))
        with pytest.raises(shoal.Unavailable, match=r"^cannot reach \[n2\]"):
            transport.call("frozen", wire.ping)
        with pytest.raises(shoal.Unavailable, match="did not answer"):
            transport.greet(frozen)


def test_the_header_of_a_call_is_of_no_use_at_another_node():
    credentials = Credentials(Security(SECRET[1].encode(), b"ca", b"certificate", b"key"), b"salt")
    headers = credentials.metadata("session")
    call = SimpleNamespace(invocation_metadata=lambda: headers)
    assert credentials.admits(call, "session") and not credentials.admits(call, "another")
    assert all(SECRET[1].encode() not in value for _, value in headers)


def test_the_authority_depends_on_the_salt_and_not_on_the_clock():
    issued = [authority.issue(SECRET[1].encode(), salt) for salt in (b"one", b"one", b"two")]
    ours, same, other = (x509.load_pem_x509_certificate(ca) for ca, _, _ in issued)
    assert ours.public_key() == same.public_key() != other.public_key()
    node = x509.load_pem_x509_certificate(issued[0][1])
    node.verify_directly_issued_by(same)
    for certificate in (ours, node):
        assert certificate.not_valid_before_utc <= datetime.fromtimestamp(0, UTC)
        assert certificate.not_valid_after_utc.year > 3000


def test_only_a_node_with_a_secret_loads_the_library_for_certificates():
    script = "import sys, shoal._cluster.joining; sys.exit('cryptography' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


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
