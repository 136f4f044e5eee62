import itertools
import os
import shutil
import warnings

import pytest

from bench.engines.cluster import Cluster, Etcd

_names = itertools.count()


@pytest.fixture(scope="session")
def needs_etcd():
    if not shutil.which("etcd"):
        message = (
            "the tests with real nodes were NOT RUN: there is no etcd on PATH (see ci/etcd.sh)"
        )
        if os.environ.get("CI"):
            pytest.fail(message)
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.warn(message, stacklevel=1)
        pytest.skip(message)


@pytest.fixture(scope="package")
def etcd(needs_etcd, tmp_path_factory):
    """One member, for the tests that do it no harm."""
    etcd = Etcd(tmp_path_factory.mktemp("etcd"))
    try:
        etcd.start()
        yield etcd
    finally:
        etcd.stop()


@pytest.fixture(scope="module")
def cluster(etcd, tmp_path_factory):
    """The nodes n1, n2 and n3, which a module's tests share and leave running."""
    with Cluster(tmp_path_factory.mktemp("nodes"), etcd, f"shared-{next(_names)}") as cluster:
        cluster.start("n1", "n2", "n3")
        cluster.settle()
        yield cluster


@pytest.fixture
def own_cluster(etcd, tmp_path):
    """A cluster with no nodes yet."""
    with Cluster(tmp_path, etcd, f"own-{next(_names)}") as cluster:
        yield cluster
