import struct
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

import shoal
from shoal._kernels.routing import route, shard_of
from shoal._kernels.split import split


def murmur3(data):
    def times(a, b):
        return a * b % 2**32

    def rotated(value, bits):
        return (value << bits | value >> 32 - bits) % 2**32

    def scrambled(block):
        return times(rotated(times(int.from_bytes(block, "little"), 0xCC9E2D51), 15), 0x1B873593)

    whole = len(data) - len(data) % 4
    hash = 0
    for at in range(0, whole, 4):
        hash = (rotated(hash ^ scrambled(data[at : at + 4]), 13) * 5 + 0xE6546B64) % 2**32
    hash ^= scrambled(data[whole:]) ^ len(data)
    hash = times(hash ^ hash >> 16, 0x85EBCA6B)
    hash = times(hash ^ hash >> 13, 0xC2B2AE35)
    return struct.unpack("i", struct.pack("I", hash ^ hash >> 16))[0]


def numbers(values):
    return memoryview(array("I", values))


@given(st.lists(st.text()), st.integers(1, 40), st.integers(1, 64))
def test_the_routing_kernel_agrees_with_plain_python(keys, shards, factor):
    space = shards * factor
    expected = [murmur3(key.encode("utf-16-le")) % space // factor for key in keys]
    encoded = [key.encode() for key in keys]
    assert [shard_of(key, shards, space) for key in encoded] == expected

    offsets = numbers(len(b"".join(encoded[:n])) for n in range(len(keys) + 1))
    slots = numbers([0] * len(keys))
    route(b"".join(encoded), offsets, numbers(range(len(keys))), shards, space, 7, slots)
    assert slots.tolist() == [7 + shard for shard in expected]


@given(st.lists(st.integers(0, 6) | st.just(2**32 - 1)), st.integers(0, 6))
def test_the_split_kernel_agrees_with_plain_python(slots, count):
    expected = [[at for at, slot in enumerate(slots) if slot == n] for n in range(count)]
    assert [part.tolist() for part in split(numbers(slots), count)] == expected


@pytest.mark.parametrize(("offsets", "item"), [([0, 1], 1), ([0, 9], 0), ([2, 1], 0)])
def test_the_routing_kernel_stays_inside_its_buffers(offsets, item):
    with pytest.raises(IndexError):
        route(b"ab", numbers(offsets), numbers([item]), 2, 4, 0, numbers([0]))


def test_documents_land_where_elasticsearch_puts_them(db):
    shards = {"1": 2, "2": 1, "3": 1, "4": 1, "a": 0, "order-77": 2, "用户": 0, "😀": 0}
    index = db.create_index("three", settings={"number_of_shards": 3, "number_of_replicas": 0})
    assert {id: index.shard_for(id) for id in shards} == shards
    index.bulk(({"id": id} for id in shards), id_field="id", refresh=True)
    assert [(shard.shard, shard.docs) for shard in db.shards()] == [(0, 3), (1, 3), (2, 2)]
    assert all(index.get(id) for id in shards)


def test_a_routing_value_takes_the_place_of_the_id(db):
    index = db.create_index("orders", settings={"number_of_shards": 3})
    index.put({"n": 1}, id="1", routing="a")
    index.bulk([{"id": "2"}], id_field="id", routing="a", refresh=True)
    assert index.shard_for("1", routing="a") == 0
    assert [index.get(id, routing="a").routing for id in "12"] == ["a", "a"]
    assert index.get("1") is None
    assert (index.count(routing="a"), index.count(routing="1")) == (2, 0)


def test_a_mapping_can_require_routing(db):
    index = db.create_index("orders", mappings={"_routing": {"required": True}})
    for call in (
        lambda: index.put({}, id="1"),
        lambda: index.get("1"),
        lambda: index.update("1", {}),
        lambda: index.delete("1"),
    ):
        with pytest.raises(shoal.BadRequest) as caught:
            call()
        assert caught.value.type == "routing_missing_exception"
    body = '{"index":{"_id":"1"}}\n{}\n{"index":{"_id":"2","routing":"a"}}\n{}\n'
    items = db.request("POST", "/orders/_bulk", body)["items"]
    assert [item["index"]["status"] for item in items] == [400, 201]


@pytest.mark.parametrize(("shards", "space"), [(2, 1024), (3, 768), (5, 640), (8, 1024)])
def test_ids_are_hashed_into_the_space_that_elasticsearch_8_uses(local_db, shards, space):
    things = local_db.create_index("things", settings={"number_of_shards": shards})
    ids = [str(n) for n in range(100)]
    expected = [murmur3(id.encode("utf-16-le")) % space // (space // shards) for id in ids]
    assert [things.shard_for(id) for id in ids] == expected
