"""Merging the ranked lists of several shards."""

def merge(keys: bytes, offsets: memoryview, starts: memoryview, limit: int) -> memoryview:
    """The positions of the `limit` smallest keys, in order; of equal keys the earlier comes first.

    Key `i` is `keys[offsets[i]:offsets[i + 1]]`, and list `j`, which is sorted, has the keys from
    `starts[j]` up to `starts[j + 1]`. Offsets are unsigned 64-bit numbers, and the rest 32-bit.
    """
