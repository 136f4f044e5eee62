"""Requests and responses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from shoal._actions.resolve.expressions import IndicesOptions
from shoal._core.settings import parse_seconds
from shoal._errors import BadRequest
from shoal._state.patterns import split_list

JSON = "application/json"
TEXT = "text/plain; charset=UTF-8"
Choice = TypeVar("Choice", bound=str)

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_LONGS = range(-(2**63), 2**63)


class Response(msgspec.Struct):
    status: int = 200
    body: bytes = b""
    content_type: str = JSON
    headers: tuple[tuple[str, str], ...] = ()
    file: Iterable[bytes] | None = None
    """A body too large to hold, in place of `body`."""


def answer(value: Any, status: int = 200) -> Response:
    """A JSON response. Bytes are taken to be JSON already."""
    return Response(status, value if type(value) is bytes else encode(value))


def decode(data: bytes, what: str = "the request body") -> Any:
    try:
        return _decode(data)
    except (msgspec.MsgspecError, RecursionError, UnicodeDecodeError) as error:
        fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadRequest(f"cannot read {what}: {fault}", type="x_content_parse_exception") from None


class Request:
    """`target` is the path and query string as they were sent. `parts` are the path's named
    parts once a route is found. The typed readers refuse a bad value by its parameter's name."""

    __slots__ = ("_query", "accept", "body", "method", "params", "parts", "path")

    def __init__(self, method: str, target: str, body: bytes = b"", accept: str = "") -> None:
        self.method = method
        self.path, _, self._query = target.partition("?")
        self.params = dict(_parse_query(self._query)) if self._query else {}
        self.parts: Mapping[str, str] = {}
        self.body = body
        self.accept = accept

    @property
    def target(self) -> str:
        return f"{self.path}?{self._query}" if self._query else self.path

    @property
    def index(self) -> str:
        """The path's index expression. The empty one means all."""
        return self.parts.get("index", "")

    def json(self) -> Any:
        """The decoded body, or `None` if there is none."""
        return decode(self.body) if self.body.strip() else None

    def required_body(self) -> bytes:
        if not self.body or self.body.isspace():
            raise BadRequest(f"{self.method} {self.path} needs a body", type="parse_exception")
        return self.body

    def object(self) -> dict[str, Any]:
        """The body, which is an object or absent."""
        body = self.json()
        if not isinstance(body, dict | None):
            raise BadRequest("the request body must be a JSON object", type="parsing_exception")
        return body or {}

    def text(self, name: str) -> str | None:
        return self.params.get(name)

    def all(self, name: str) -> list[str]:
        """Every value of a parameter that may be repeated. `params` has only the last."""
        return [value for key, value in _parse_query(self._query) if key == name]

    def names(self, name: str) -> list[str] | None:
        return split_list(self.params[name]) if name in self.params else None

    def optional_flag(self, name: str) -> bool | None:
        return self.flag(name) if name in self.params else None

    def flag(self, name: str, default: bool = False) -> bool:
        """A parameter with no value, as in `?pretty`, is true."""
        value = self.params.get(name)
        if value is None:
            return default
        if value not in ("", "true", "false"):
            raise self._refusal(name, "true or false")
        return value != "false"

    def integer(self, name: str) -> int | None:
        if name not in self.params:
            return None
        try:
            value = int(self.params[name])
        except ValueError:
            raise self._refusal(name, "a whole number") from None
        if value not in _LONGS:
            raise self._refusal(name, "a number that fits 64 bits")
        return value

    def number(self, name: str) -> float | None:
        try:
            return float(self.params[name]) if name in self.params else None
        except ValueError:
            raise self._refusal(name, "a number") from None

    def seconds(self, name: str) -> float | None:
        try:
            return parse_seconds(self.params[name]) if name in self.params else None
        except BadRequest:
            raise self._refusal(name, "a duration such as 30s") from None

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice:
        """The first choice is the default."""
        value = self.params.get(name, choices[0]).lower()
        for choice in choices:
            if value == choice:
                return choice
        raise self._refusal(name, f"one of {', '.join(choices)}")

    def indices_options(self) -> IndicesOptions:
        return IndicesOptions(
            self.flag("ignore_unavailable"),
            self.optional_flag("allow_no_indices"),
            self.params.get("expand_wildcards"),
        )

    def _refusal(self, name: str, wanted: str) -> BadRequest:
        return BadRequest(f"the parameter [{name}] takes {wanted}, not [{self.params[name]}]")


def unescape(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise BadRequest(f"[{text}] in the URL is not percent-encoded UTF-8") from None


def _parse_query(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in query.replace("+", " ").split("&") if pair)
    return [(unescape(name), unescape(value)) for name, _, value in pairs]
