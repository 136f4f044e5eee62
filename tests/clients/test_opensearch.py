"""opensearch-py."""

from contextlib import closing

import opensearchpy
import pytest
from opensearchpy import helpers


@pytest.fixture(params=["Urllib3HttpConnection", "RequestsHttpConnection"])
def client(request, shoal_server):
    kind = getattr(opensearchpy, request.param)
    with closing(opensearchpy.OpenSearch(shoal_server, connection_class=kind)) as client:
        yield client


def test_a_session(client):
    client.indices.create(index="books", body={"mappings": {"properties": {"n": {"type": "long"}}}})
    actions = ({"_index": "books", "_id": n, "n": n, "title": f"volume {n}"} for n in range(90))
    assert helpers.bulk(client, actions, refresh=True) == (90, [])
    assert len(list(helpers.scan(client, index="books", size=40))) == 90
    search = opensearchpy.Search(using=client, index="books").filter("range", n={"gte": 88})
    assert [hit.n for hit in search.sort("-n")] == [89, 88]
    assert client.cat.count(index="books", params={"h": "count"}) == "90\n"
    with pytest.raises(opensearchpy.RequestError) as refused:
        client.indices.create(index="books")
    assert refused.value.error == "resource_already_exists_exception"
    client.indices.delete(index="books")
    assert not client.indices.exists(index="books")
