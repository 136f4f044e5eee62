"""The coordinator's three loops: routing, splitting a bulk, and merging the shards' hits."""

import heapq
import struct
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

_MASK = 0xFFFFFFFF


def _rotate(value: int, bits: int) -> int:
    return (value << bits | value >> (32 - bits)) & _MASK


def _scramble(block: int) -> int:
    return _rotate(block * 0xCC9E2D51 & _MASK, 15) * 0x1B873593 & _MASK


def murmur3(data: bytes) -> int:
    """Appleby's MurmurHash3 (x86, 32 bits, seed 0), as a signed number."""
    state, whole = 0, len(data) // 4 * 4
    for (block,) in struct.iter_unpack("<I", data[:whole]):
        state = (_rotate(state ^ _scramble(block), 13) * 5 + 0xE6546B64) & _MASK
    state ^= _scramble(int.from_bytes(data[whole:], "little")) ^ len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & _MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & _MASK
    state ^= state >> 16
    return state - (1 << 32) if state >> 31 else state


def routing_shards(shards: int) -> int:
    """The slots that keys hash to: the shards, doubled at least once and up to 1024."""
    slots = 2 * shards
    while 2 * slots <= 1024:
        slots *= 2
    return slots


def shard_of(key: str, shards: int, slots: int) -> int:
    return murmur3(key.encode("utf-16-le")) % slots // (slots // shards)


def split(destinations: Iterable[int], shards: int) -> list[list[int]]:
    """For each shard, the places in the bulk of the items that go to it."""
    items: list[list[int]] = [[] for _ in range(shards)]
    for item, shard in enumerate(destinations):
        items[shard].append(item)
    return items


def merge(sorted_keys: Sequence[Sequence[Any]], k: int) -> list[tuple[int, int]]:
    """The `k` least keys, each as its list and its place there. The earlier list wins a tie."""

    def labelled(source: int) -> Iterable[tuple[Any, int, int]]:
        return ((key, source, place) for place, key in enumerate(sorted_keys[source]))

    merged = heapq.merge(*map(labelled, range(len(sorted_keys))))
    return [(source, place) for _, source, place in islice(merged, k)]
