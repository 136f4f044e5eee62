"""Real nodes in network namespaces of their own, between which packets vanish.

The tests need a network to themselves, which `make test-cluster` gives them.
"""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from bench.engines.cluster import Cluster, Etcd, Program, until
from tests.cluster.load import under_load

pytestmark = pytest.mark.long

HOSTS = {"etcd": "10.77.0.254", "n1": "10.77.0.1", "n2": "10.77.0.2", "n3": "10.77.0.3"}
NAMES = ("n1", "n2", "n3")


class Network:
    """A bridge in the tests' own namespace, where etcd and the clients are too."""

    def __init__(self, folder, stack):
        self.entering = {"etcd": []}
        self.ip("etcd", "link add hub type bridge")
        stack.callback(self.ip, "etcd", "link delete hub")
        self.ip("etcd", f"address add {HOSTS['etcd']}/24 dev hub", "link set hub up")
        for name in NAMES:
            holder = Program(["unshare", "-n", "sh", "-c", "echo; exec sleep 900"], folder / "net")
            holder.launch()
            stack.callback(holder.stop)
            holder.process.stdout.readline()
            pid = holder.process.pid
            self.entering[name] = ["nsenter", "--preserve-credentials", "-n", "-t", str(pid)]
            self.ip("etcd", f"link add {name} type veth peer name eth0 netns {pid}")
            stack.callback(self.ip, "etcd", f"link delete {name}")
            self.ip("etcd", f"link set {name} master hub up")
            self.ip(
                name, f"address add {HOSTS[name]}/24 dev eth0", "link set eth0 up", "link set lo up"
            )

    def ip(self, name, *commands):
        for command in commands:
            subprocess.run([*self.entering[name], "ip", *command.split()], check=True)

    @contextmanager
    def dropping(self, source, *targets):
        """Packets go to a hardware address that nobody has, so nothing reports their loss."""
        for target in targets:
            self.ip(source, f"neighbour replace {HOSTS[target]} lladdr 02:00:00:00:00:99 dev eth0")
        yield
        self.ip(source, *(f"neighbour delete {HOSTS[target]} dev eth0" for target in targets))


@pytest.fixture
def three(needs_etcd, tmp_path):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("the machine's own network is left alone: run make test-cluster")
    with ExitStack() as stack:
        network, etcd = Network(tmp_path, stack), Etcd(tmp_path, host=HOSTS["etcd"])
        stack.callback(etcd.stop)
        etcd.start()
        cluster = stack.enter_context(Cluster(tmp_path, etcd))
        for name in NAMES:
            options = ("--host", HOSTS[name], "--no-auth", "--cluster-secret", "s" * 16)
            cluster.add(name, *options, through=network.entering[name])
        cluster.start(*NAMES)
        cluster.settle()
        yield cluster, network


def others(name):
    return [other for other in NAMES if other != name]


def test_a_primary_cut_off_from_nodes_and_etcd_acknowledges_nothing(three):
    cluster, network = three
    with under_load(cluster, number_of_shards=1) as load:
        victim = cluster.primary("load")
        peer = cluster[others(victim)[0]]
        load.avoided = {victim}
        with network.dropping(victim, *others(victim), "etcd"):
            until(lambda: peer.db.health()["number_of_nodes"] == 2, "the node to be removed")
            load.goes_on()
            # Its own side of the partition can still reach it.
            script = (
                "import shoal, sys\n"
                "try: shoal.connect(sys.argv[1]).request('PUT', '/load/_doc/x?timeout=1s', {})\n"
                "except shoal.Unavailable as error: print(error.type)"
            )
            command = [*network.entering[victim], sys.executable, "-c", script, cluster[victim].url]
            assert subprocess.check_output(command, text=True) == "outcome_unknown_exception\n"
        load.avoided = set()
    assert peer.db["load"].get("x") is None


def test_a_primary_that_cannot_reach_its_replica_goes_on_without_it(three):
    cluster, network = three
    with under_load(cluster, number_of_shards=1) as load:
        [primary, replica] = [row["node"] for row in cluster.copies("load")]
        load.avoided = {replica}
        with network.dropping(primary, replica):
            done = cluster[primary].request("DELETE", "/load/_doc/absent")
            assert (done["result"], done["_primary_term"]) == ("not_found", 1)
            load.goes_on()
        load.avoided = set()


def test_a_master_that_reaches_etcd_but_no_peer_gives_up_its_primaries(three):
    cluster, network = three
    with under_load(cluster) as load:
        victim = cluster["n1"].request("GET", "/_cat/master?format=json")[0]["node"]
        peer = cluster[others(victim)[0]]
        with network.dropping(victim, *others(victim)):
            load.write_everywhere(peer.request)
            assert victim not in peer.request("GET", "/_cat/nodes?h=name")
            load.avoided = {victim}
            load.goes_on()
        load.avoided = set()


def test_a_node_that_cannot_reach_etcd_hands_its_shards_over(three):
    cluster, network = three
    with under_load(cluster) as load:
        victim = cluster.primary("load")
        peer = cluster[others(victim)[0]]
        load.avoided = {victim}
        with network.dropping(victim, "etcd"):
            until(lambda: peer.db.health()["number_of_nodes"] == 2, "the node to be removed")
            load.goes_on()
        load.avoided = set()
