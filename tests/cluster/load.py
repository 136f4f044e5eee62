"""Clients that keep writing to real nodes while a test does them harm."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bench.engines.cluster import until
from tests.cluster.history import ACKNOWLEDGED, History

CLIENTS = 3
LONGEST_SECONDS = 400


class Load(History):
    def __init__(self, cluster, index):
        super().__init__(index)
        self.cluster = cluster
        self.avoided = set()
        """The nodes that clients keep away from, since they would wait there."""
        self.stopped = False

    def goes_on(self, writes=30):
        wanted = self.counts[ACKNOWLEDGED] + writes
        until(lambda: self.counts[ACKNOWLEDGED] >= wanted, "writes to be acknowledged")

    def client(self, seed):
        chance, owned, deadline = random.Random(seed), [], time.monotonic() + LONGEST_SECONDS
        while not self.stopped and time.monotonic() < deadline:
            nodes = [
                node for name, node in self.cluster.running.items() if name not in self.avoided
            ]
            if nodes:
                self.step(chance.choice(nodes).request, chance, owned)
            time.sleep(0.01)


@contextmanager
def under_load(cluster, **settings):
    """On leaving, the cluster must turn green and hold just what the clients were told."""
    load = Load(cluster, "load")
    first = next(iter(cluster.running.values()))
    load.create(first.request, {"number_of_shards": 3, "number_of_replicas": 1} | settings)
    cluster.settle()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(load.client, seed) for seed in range(CLIENTS)]
        try:
            load.goes_on()
            yield load
            load.goes_on()
        finally:
            load.stopped = True
            for client in clients:
                client.result()
    cluster.settle()
    load.check({name: node.request for name, node in cluster.running.items()})
