import pytest

import shoal

MAPPINGS = {
    "properties": {
        "shop": {"type": "keyword"},
        "tags": {"type": "keyword"},
        "note": {"type": "text"},
        "units": {"type": "long"},
        "price": {"type": "double"},
        "rate": {"type": "float"},
        "paid": {"type": "boolean"},
        "client": {"type": "ip"},
        "at": {"type": "date"},
        "hidden": {"type": "long", "doc_values": False},
        "lines": {"type": "nested", "properties": {"qty": {"type": "long"}}},
    }
}
COLUMNS = ["id", "shop", "tags", "units", "price", "rate", "paid", "client", "at", "note"]
ROWS = [
    [1, "east", ["a", "b"], 1, 10.0, 0.1, True, "10.0.0.2", "2024-01-15T03:00:00Z", "red tea"],
    [2, "west", ["b"], 2, 20.0, 0.2, False, "::1", "2024-01-31T17:00:00Z", "tea"],
    [3, "east", [], 3, 40.5, 0.3, True, "10.0.0.2", "2024-04-01T01:00:00Z", "rice"],
    [4, None, ["c"], None, 1200.0, None, None, None, "2024-04-02T20:00:00Z", "salt"],
]


@pytest.fixture(scope="module", params=[1, 3], ids=["one shard", "three shards"])
def sales(request):
    docs = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
    docs[1]["lines"] = [{"qty": 5}, {"qty": 7}]
    with shoal.open() as db:
        settings = {"number_of_shards": request.param}
        index = db.create_index("sales", mappings=MAPPINGS, settings=settings)
        index.bulk(docs, id_field="id")
        index.refresh()
        yield index
