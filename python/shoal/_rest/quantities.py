"""Sizes and durations for people to read."""

from __future__ import annotations

BYTE_UNITS = {unit: 1024**power for power, unit in enumerate(("b", "kb", "mb", "gb", "tb", "pb"))}
MILLI_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def format_bytes(count: int) -> str:
    return _in_largest_unit(count, BYTE_UNITS)


def format_millis(count: int) -> str:
    return _in_largest_unit(count, MILLI_UNITS) if count else "0s"


def _in_largest_unit(count: int, units: dict[str, int]) -> str:
    """The count is rounded down to one decimal at most."""
    unit = next((name for name in reversed(units) if units[name] <= count), next(iter(units)))
    whole, tenths = divmod(count * 10 // units[unit], 10)
    return f"{whole}.{tenths}{unit}" if tenths else f"{whole}{unit}"
