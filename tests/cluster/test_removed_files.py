"""A copy whose files are removed while its node runs is replaced, and no write is lost."""

import shutil

import pytest

from bench.engines.cluster import until


@pytest.mark.parametrize("role", ["p", "r"])
@pytest.mark.parametrize("removed", ["translog", "folder"])
def test_the_copy_is_rebuilt_from_the_other(cluster, role, removed):
    name = f"{removed}-{role}"
    index = cluster["n1"].db.create_index(name)
    index.bulk([{"n": n} for n in range(5)])
    cluster.settle()
    [victim] = [cluster[row["node"]] for row in cluster.copies(name) if row["prirep"] == role]
    uuid = victim.request("GET", f"/{name}/_settings")[name]["settings"]["index"]["uuid"]
    [translog] = (victim.folder / "indices" / uuid).rglob("*.translog")

    translog.unlink() if removed == "translog" else shutil.rmtree(translog.parents[1])
    for n in range(5, 10):
        index.put({"n": n})

    def counts():
        index.refresh()
        return [row["docs"] for row in cluster.copies(name) if row["state"] == "STARTED"]

    until(lambda: counts() == ["10", "10"], "both copies to hold every write")
    assert victim.request("POST", "/_shoal/check")["sound"]
