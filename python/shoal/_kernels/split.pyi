"""Splitting a bulk by destination."""

def split(slots: memoryview, count: int) -> list[memoryview]:
    """For each slot below `count`, the positions at which `slots` holds it, in order. Higher slots
    are left out. The views are of unsigned 32-bit numbers."""
