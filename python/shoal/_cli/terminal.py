"""Putting users' text on a terminal."""

from __future__ import annotations

_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_ESCAPES |= dict.fromkeys(map(ord, "\t\n\r"), " ")


def printable(text: str) -> str:
    """The text as one line, with no control character that a terminal would obey."""
    return text.translate(_ESCAPES)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
