"""Durations and sizes, as Elasticsearch writes them."""

from __future__ import annotations

from shoal._errors import BadRequest

_SECONDS = {"nanos": 1e-9, "micros": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix in ("b", "")
} | {"b": 1}
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def parse_seconds(text: str) -> float:
    """`"500ms"` is 0.5. `"-1"`, which turns things off, is -1."""
    number, unit = _split(text)
    if number == "-1" or (number == "0" and not unit):
        return float(number)
    if not _is_whole(number) or unit not in _SECONDS:
        raise BadRequest(
            f"[{text}] is not a duration: give a whole number and one of {', '.join(_SECONDS)}"
        )
    return int(number) * _SECONDS[unit]


def parse_bytes(text: str) -> int:
    """`"1.5kb"` is 1536. `"-1"`, which turns things off, is -1."""
    number, unit = _split(text)
    if number == "-1" or (number == "0" and not unit):
        return int(number)
    if not _is_whole(number.replace(".", "", 1)) or unit not in _BYTES:
        raise BadRequest(f"[{text}] is not a size: give a number and one of b, kb, mb, gb, tb, pb")
    return int(float(number) * _BYTES[unit])


def _split(text: str) -> tuple[str, str]:
    text = text.strip().lower()
    number = text.rstrip(_LETTERS)
    return number.strip(), text[len(number) :]


def _is_whole(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19
