"""The names of indices and aliases: which are valid, and those that hold a date."""

from __future__ import annotations

import re
import time

from shoal import _core
from shoal._errors import BadRequest

_MAX_BYTES = 255
_FORBIDDEN = '\\/*?"<>| ,#:'
_DATE_MATH_PART = r"(?s)\\(.)|\{([^{}]*)(?:\{([^{}]+)\})?\}|([{}\\])"


def check_index_name(name: str) -> None:
    if fault := _fault(name) or ("has capital letters" if name != name.lower() else None):
        raise BadRequest(
            f"[{_printable(name)}] cannot name an index: it {fault}",
            type="invalid_index_name_exception",
            index=_printable(name),
        )


def check_alias_name(name: str) -> None:
    if fault := _fault(name):
        raise invalid_alias(_printable(name), f"it {fault}")


def invalid_alias(name: str, why: str) -> BadRequest:
    return BadRequest(f"[{name}] cannot name an alias: {why}", type="invalid_alias_name_exception")


def is_date_math(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")


def resolve_date_math(name: str) -> str:
    """`<logs-{now/M{yyyy.MM|+12:00}}>` becomes `logs-2024.03`. Other names stay as they are."""
    if not is_date_math(name):
        return name

    def resolved(part: re.Match[str]) -> str:
        escaped, math, style, stray = part.groups()
        if stray:
            raise BadRequest(
                f"the date-math name [{name}] has a stray [{stray}]; escape it with a backslash",
                type="parse_exception",
            )
        if escaped:
            return escaped
        pattern, _, zone = (style or "uuuu.MM.dd").partition("|")
        millis = _core.mapping.parse_date(math, pattern, zone or "UTC", time.time_ns() // 1_000_000)
        return _core.mapping.format_date(millis, pattern, zone or "UTC")

    return re.sub(_DATE_MATH_PART, resolved, name[1:-1])


def _fault(name: str) -> str | None:
    if name in ("", ".", ".."):
        return "is empty or only dots"
    if name[0] in "_-+":
        return f"begins with [{name[0]}]"
    if len(name.encode(errors="replace")) > _MAX_BYTES:
        return f"is longer than {_MAX_BYTES} bytes"
    for character in name:
        if character in _FORBIDDEN:
            return f"contains [{character}]"
        if character < " " or "\ud800" <= character <= "\udfff":
            return f"contains the character U+{ord(character):04X}"
    return None


def _printable(name: str) -> str:
    return name[: _MAX_BYTES + 1].encode(errors="replace").decode()
