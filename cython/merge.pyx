# cython: language_level=3, autotestdict=False, boundscheck=False, wraparound=False
"""Merging sorted lists of byte keys through a heap of their heads, in O(lists + k log lists)."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp


cdef inline bint precedes(
    const unsigned char[::1] keys, const uint64_t[::1] offsets, uint32_t one, uint32_t other
) noexcept nogil:
    cdef uint64_t length = offsets[one + 1] - offsets[one]
    cdef uint64_t other_length = offsets[other + 1] - offsets[other]
    cdef uint64_t common = min(length, other_length)
    cdef int order = memcmp(&keys[offsets[one]], &keys[offsets[other]], common) if common else 0
    if order:
        return order < 0
    return length < other_length if length != other_length else one < other


cdef void sink(
    const unsigned char[::1] keys,
    const uint64_t[::1] offsets,
    uint32_t[::1] heads,
    uint32_t[::1] ends,
    Py_ssize_t at,
    Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t child = 2 * at + 1
    while child < size:
        if child + 1 < size and precedes(keys, offsets, heads[child + 1], heads[child]):
            child += 1
        if not precedes(keys, offsets, heads[child], heads[at]):
            return
        heads[at], heads[child] = heads[child], heads[at]
        ends[at], ends[child] = ends[child], ends[at]
        at, child = child, 2 * child + 1


def merge(
    const unsigned char[::1] keys not None,
    const uint64_t[::1] offsets not None,
    const uint32_t[::1] starts not None,
    size_t limit,
):
    cdef Py_ssize_t at, size = 0, taken = 0, count = offsets.shape[0] - 1, lists = starts.shape[0] - 1
    if count < 0 or lists < 0 or starts[0] != 0 or starts[lists] != count:
        raise ValueError("the lists must cover the keys")
    for at in range(count):
        if not offsets[at] <= offsets[at + 1] <= <uint64_t>keys.shape[0]:
            raise ValueError("the offsets must rise, within the keys")
    for at in range(lists):
        if starts[at] > starts[at + 1]:
            raise ValueError("the starts must rise")

    cdef Py_ssize_t wanted = min(limit, <size_t>count)
    buffer = memoryview(bytearray(4 * (wanted + 2 * lists))).cast("I")
    cdef uint32_t[::1] room = buffer
    cdef uint32_t[::1] heads = room[wanted : wanted + lists]
    cdef uint32_t[::1] ends = room[wanted + lists :]
    with nogil:
        for at in range(lists):
            if starts[at] < starts[at + 1]:
                heads[size], ends[size] = starts[at], starts[at + 1]
                size += 1
        for at in range(size // 2 - 1, -1, -1):
            sink(keys, offsets, heads, ends, at, size)
        for taken in range(wanted):
            room[taken] = heads[0]
            heads[0] += 1
            if heads[0] == ends[0]:
                size -= 1
                heads[0], ends[0] = heads[size], ends[size]
            sink(keys, offsets, heads, ends, 0, size)
    return buffer[:wanted]
