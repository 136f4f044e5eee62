from contextlib import ExitStack

import pytest

import shoal
from shoal._pytest_plugin import serving

MAPPINGS = {
    "properties": {
        "name": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
        "brand": {"type": "keyword", "store": True},
        "price": {"type": "long"},
        "stock": {"type": "integer"},
        "weight": {"type": "float"},
        "sizes": {"type": "long"},
        "added": {"type": "date"},
        "sold": {"type": "boolean"},
        "host": {"type": "ip"},
        "at": {"type": "geo_point"},
        "label": {"type": "alias", "path": "brand"},
        "extra": {"type": "object", "dynamic": False},
        "offers": {
            "type": "nested",
            "properties": {
                "shop": {"type": "keyword"},
                "note": {"type": "text"},
                "cost": {"type": "long"},
                "parts": {"type": "nested", "properties": {"n": {"type": "long"}}},
            },
        },
    }
}
GOODS = {
    "1": {
        "name": "trail shoe",
        "brand": "kite",
        "price": 90,
        "stock": 4,
        "weight": 0.3,
        "sizes": [45, 38],
        "added": "2024-02-01",
        "sold": True,
        "host": "10.0.0.9",
        "at": {"lat": 0, "lon": 2},
        "extra": {"colour": "red"},
        "offers": [
            {"shop": "a", "cost": 95, "note": "last pair", "parts": [{"n": 1}]},
            {"shop": "b", "cost": 80, "note": "new pair", "parts": [{"n": 2}, {"n": 3}]},
        ],
    },
    "2": {
        "name": "road shoe with a shoe horn",
        "brand": "kite",
        "price": 70,
        "weight": 0.1,
        "sizes": [40, 41, 44],
        "added": "2024-03-05",
        "sold": False,
        "host": "10.0.0.10",
        "at": {"lat": 0, "lon": 1},
        "offers": {"shop": "a", "cost": 85},
    },
    "3": {"name": "sandal", "brand": "Wren", "sizes": 39, "added": "2023-12-24", "host": "::1"},
    "4": {"name": "boot", "price": 120, "sizes": [42, 43], "added": "2024-01-10"},
}


@pytest.fixture(scope="package", params=["embedded", "connected"])
def catalogue(request, tmp_path_factory):
    """The same four goods in one shard and in three, each in a segment of its own. Read only."""
    with ExitStack() as stack:
        if request.param == "embedded":
            db = stack.enter_context(shoal.open())
        else:
            url = stack.enter_context(serving(tmp_path_factory.mktemp("catalogue")))
            db = stack.enter_context(shoal.connect(url))
        for name, shards in {"one": 1, "three": 3}.items():
            index = db.create_index(name, mappings=MAPPINGS, settings={"number_of_shards": shards})
            for id, source in GOODS.items():
                index.put(source, id=id, refresh=True)
        yield db


@pytest.fixture(params=["one", "three"])
def shop(catalogue, request):
    return catalogue[request.param]


@pytest.fixture
def rows(db):
    """Twenty numbered documents in three shards, for tests that write."""
    index = db.create_index("rows", settings={"number_of_shards": 3})
    index.bulk(({"n": n, "tens": n // 10} for n in range(20)), id_field="n", refresh=True)
    return index
