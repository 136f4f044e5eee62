"""Mustache as search templates use it: values are escaped for a JSON string, and the sections
`toJson`, `join` and `url` are functions. There are no partials, so a template reads no file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import msgspec

from shoal._errors import BadRequest

_MAX_DEPTH = 32
_MAX_OUTPUT = 2**20
_MAX_STEPS = 2**20
_JOIN = re.compile(r"join(?: delimiter='(.*)')?", re.IGNORECASE)


class _Tag(NamedTuple):
    kind: str
    """`#` or `^` for a section, `&` for a value as it is, and nothing for an escaped one."""
    name: str
    inside: list[_Tag | str]


def parse(template: str) -> list[_Tag | str]:
    opened = [_Tag("", "", [])]
    for token in _tokens(template):
        if isinstance(token, str) or token.kind != "/":
            opened[-1].inside.append(token)
            if isinstance(token, _Tag) and token.kind in ("#", "^"):
                opened.append(token)
        elif len(opened) == 1 or opened.pop().name != token.name:
            raise _fault(f"it closes [{token.name}], which is not the open section")
        if len(opened) > _MAX_DEPTH:
            raise _fault(f"its sections are more than {_MAX_DEPTH} deep")
    if len(opened) > 1:
        raise _fault(f"the section [{opened[-1].name}] is never closed")
    return opened[0].inside


def render(template: str, params: dict[str, Any]) -> str:
    return _Rendering().text(parse(template), [params])


def _tokens(template: str) -> Iterator[_Tag | str]:
    left, right = "{{", "}}"
    at = 0
    while (start := template.find(left, at)) >= 0:
        yield template[at:start]
        start += len(left)
        closing = "}" + right if template.startswith("{", start) else right
        if (end := template.find(closing, start)) < 0:
            raise _fault(f"the tag at character {start} has no end")
        tag, at = template[start:end].strip(), end + len(closing)
        kind, name = tag[:1], tag[1:].strip()
        if kind == "=":
            if len(delimiters := name.removesuffix("=").split()) != 2:
                raise _fault(f"[{tag}] does not give two delimiters")
            left, right = delimiters
        elif kind in (">", "<", "$"):
            raise _fault(f"[{tag}] uses another template, and partials are not supported")
        elif kind in ("#", "^", "/", "&", "{"):
            yield _Tag(kind.replace("{", "&"), name, [])
        elif kind != "!":
            yield _Tag("", tag, [])
    yield template[at:]


class _Rendering:
    """Sections within sections multiply, so both the output and the work are bounded."""

    def __init__(self) -> None:
        self._steps = 0

    def text(self, parts: list[_Tag | str], scopes: list[Any]) -> str:
        return _joined(part if isinstance(part, str) else self._tag(part, scopes) for part in parts)

    def _tag(self, tag: _Tag, scopes: list[Any]) -> str:
        self._count(1)
        if tag.kind == "#" and (called := self._function(tag, scopes)) is not None:
            return called
        value = _look_up(tag.name, scopes)
        if tag.kind in ("", "&"):
            return _plain(value) if tag.kind else _escaped(_plain(value))
        absent = value is None or value is False or value in ("", [])
        if tag.kind == "^":
            return self.text(tag.inside, scopes) if absent else ""
        items = [] if absent else value if isinstance(value, list) else [value]
        self._count(len(items))
        return _joined(self.text(tag.inside, [item, *scopes]) for item in items)

    def _function(self, tag: _Tag, scopes: list[Any]) -> str | None:
        name = tag.name.lower()
        if name == "url":
            return quote_plus(self.text(tag.inside, scopes))
        join = _JOIN.fullmatch(tag.name)
        if name != "tojson" and not join:
            return None
        if len(tag.inside) != 1 or not isinstance(tag.inside[0], str):
            raise _fault(f"[{tag.name}] takes the name of one parameter")
        value = _look_up(tag.inside[0].strip(), scopes)
        if join and isinstance(value, list):
            return _escaped(("," if join[1] is None else join[1]).join(map(_plain, value)))
        # A string is escaped here too, so that no parameter can add to the query's structure.
        return _escaped(value) if isinstance(value, str) else _plain(value)

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise _fault(f"filling it in takes more than {_MAX_STEPS:,} steps")


def _joined(pieces: Iterator[str]) -> str:
    kept, size = [], 0
    for piece in pieces:
        kept.append(piece)
        if (size := size + len(piece)) > _MAX_OUTPUT:
            raise _fault(f"filled in, it has more than {_MAX_OUTPUT:,} characters")
    return "".join(kept)


def _look_up(name: str, scopes: list[Any]) -> Any:
    """`scopes` are innermost first."""
    if name == ".":
        return scopes[0]
    first, *rest = name.split(".")
    for scope in scopes:
        if isinstance(scope, dict) and name in scope:
            return scope[name]
        if isinstance(scope, dict) and first in scope:
            value = scope[first]
            for key in rest:
                value = _child(value, key)
            return value
    return None


def _child(value: Any, key: str) -> Any:
    if isinstance(value, list):
        if key.isascii() and key.isdigit() and len(key) < 10 and int(key) < len(value):
            return value[int(key)]
        return len(value) if key == "size" else None
    return value.get(key) if isinstance(value, dict) else None


def _plain(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()


def _escaped(text: str) -> str:
    return msgspec.json.encode(text)[1:-1].decode()


def _fault(why: str) -> BadRequest:
    return BadRequest(f"the template cannot be used: {why}", type="general_script_exception")
