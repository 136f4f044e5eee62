# cython: language_level=3, autotestdict=False, boundscheck=False, wraparound=False, cdivision=True
"""Elasticsearch 8's routing: MurmurHash3 (x86, 32 bits, seed 0) of the key in UTF-16LE."""

from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef inline uint32_t rotate(uint32_t value, int bits) noexcept nogil:
    return (value << bits) | (value >> (32 - bits))


cdef inline uint32_t scramble(uint32_t block) noexcept nogil:
    return rotate(block * <uint32_t>0xCC9E2D51U, 15) * <uint32_t>0x1B873593U


cdef struct Hasher:
    uint32_t hash
    uint32_t pending  # The first half of a block, while `units` is odd.
    uint32_t units


cdef inline void add_unit(Hasher* hasher, uint32_t unit) noexcept nogil:
    if hasher.units & 1:
        hasher.hash ^= scramble(hasher.pending | (unit << 16))
        hasher.hash = rotate(hasher.hash, 13) * 5 + <uint32_t>0xE6546B64U
    else:
        hasher.pending = unit
    hasher.units += 1


cdef int32_t murmur3(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    """Transcodes UTF-8 as it hashes, so that no key is copied."""
    cdef Hasher hasher = Hasher(0, 0, 0)
    cdef Py_ssize_t at = 0
    cdef uint32_t point, hash
    cdef int following
    while at < size:
        point = text[at]
        at += 1
        if point >= 0xC0:
            following = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> following
            while following and at < size:
                point = (point << 6) | (text[at] & 0x3F)
                at += 1
                following -= 1
        if point >= 0x10000:
            add_unit(&hasher, 0xD800 + ((point - 0x10000) >> 10))
            point = 0xDC00 + (point & 0x3FF)
        add_unit(&hasher, point)

    hash = hasher.hash
    if hasher.units & 1:
        hash ^= scramble(hasher.pending)
    hash ^= 2 * hasher.units
    hash = (hash ^ (hash >> 16)) * <uint32_t>0x85EBCA6BU
    hash = (hash ^ (hash >> 13)) * <uint32_t>0xC2B2AE35U
    return <int32_t>(hash ^ (hash >> 16))


cdef inline uint32_t place(int32_t hash, int32_t shards, int32_t routing_shards) noexcept nogil:
    cdef int32_t slot = hash % routing_shards
    if slot < 0:
        slot += routing_shards
    return slot // (routing_shards // shards)


cdef check_counts(int32_t shards, int32_t routing_shards):
    if shards < 1 or routing_shards < shards or routing_shards % shards:
        raise ValueError("routing_shards must be a positive multiple of shards")


def shard_of(bytes key not None, int32_t shards, int32_t routing_shards):
    check_counts(shards, routing_shards)
    return place(murmur3(<const uint8_t*><const char*>key, len(key)), shards, routing_shards)


def route(
    const uint8_t[::1] keys not None,
    const uint32_t[::1] offsets not None,
    const uint32_t[::1] items not None,
    int32_t shards,
    int32_t routing_shards,
    uint32_t first_slot,
    uint32_t[::1] slots not None,
):
    check_counts(shards, routing_shards)
    cdef Py_ssize_t i, count = min(offsets.shape[0] - 1, slots.shape[0])
    cdef uint32_t item, start, end
    with nogil:
        for i in range(items.shape[0]):
            item = items[i]
            if item >= count:
                raise IndexError("an item has no key or no slot")
            start, end = offsets[item], offsets[item + 1]
            if start > end or end > keys.shape[0]:
                raise IndexError("a key lies outside the buffer")
            slots[item] = first_slot + place(
                murmur3(&keys[0] + start, end - start), shards, routing_shards
            )
