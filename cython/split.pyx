# cython: language_level=3, autotestdict=False, boundscheck=False, wraparound=False
"""Splitting a bulk by destination: a counting sort, which keeps each destination's items in order."""

from libc.stdint cimport uint32_t


def split(const uint32_t[::1] slots not None, uint32_t count):
    cdef Py_ssize_t item, size = slots.shape[0]
    cdef uint32_t slot
    order_buffer = memoryview(bytearray(4 * size)).cast("I")
    # `ends[slot + 1]` holds the slot's start at first, and filling the slot moves it to the end.
    ends_buffer = memoryview(bytearray(4 * (<Py_ssize_t>count + 2))).cast("I")
    cdef uint32_t[::1] order = order_buffer
    cdef uint32_t[::1] ends = ends_buffer
    with nogil:
        for item in range(size):
            if slots[item] < count:
                ends[<Py_ssize_t>slots[item] + 2] += 1
        for item in range(count):
            ends[item + 2] += ends[item + 1]
        for item in range(size):
            slot = slots[item]
            if slot < count:
                order[ends[slot + 1]] = item
                ends[slot + 1] += 1
    return [order_buffer[ends[slot] : ends[slot + 1]] for slot in range(count)]
