"""Elasticsearch 8's routing: MurmurHash3 of the key in UTF-16LE. Keys are given in UTF-8."""

def shard_of(key: bytes, shards: int, routing_shards: int) -> int:
    """The shard for one id or routing value."""

def route(
    keys: bytes,
    offsets: memoryview,
    items: memoryview,
    shards: int,
    routing_shards: int,
    first_slot: int,
    slots: memoryview,
) -> None:
    """For each `i` of `items`, sets `slots[i]` to `first_slot` plus the shard for the key
    `keys[offsets[i]:offsets[i + 1]]`. The views are of unsigned 32-bit numbers."""
