"""What a load has left."""

import time


def sources(index):
    return [hit.source for hit in index.scan()]


def types(db, name):
    fields = db.request("GET", f"/{name}/_mapping")[name]["mappings"].get("properties", {})
    return {field: mapping.get("type") for field, mapping in fields.items()}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
