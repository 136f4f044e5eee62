"""Reading a pattern on every node while some of its indices come and go."""

from tests.api import retention


def test_reads_beside_retention(cluster):
    nodes = [node.db for node in cluster.nodes.values()]
    retention.read_during_retention(nodes, nodes[0], days=6)
