"""`db.request`: a REST call made from Python values, with its answer decoded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, error_for, error_from_json
from shoal._rest.dispatch import handle
from shoal._rest.messages import Request, Response, decode
from shoal._values.encoding import to_json
from shoal._values.search_bodies import search_to_json

_LEFT_IN_URLS = "/?&=%,*:+@!$'();~"
_TAKE_LINES = ("_bulk", "_msearch")
_TAKE_QUERIES = {"_search", "_msearch", "_count", "_explain", "_validate", "_sql", "_reindex"}
_TAKE_QUERIES |= {"_update_by_query", "_delete_by_query"}


def call(
    c: Coordinator, method: str, path: str, params: Mapping[str, Any] | None, body: Any
) -> Any:
    method, target, data = prepare(method, path, params, body)
    return interpret(method, handle(c, Request(method, target, data)))


def prepare(
    method: str, path: str, params: Mapping[str, Any] | None, body: Any
) -> tuple[str, str, bytes]:
    """The method, target and body to send. For `_bulk` and `_msearch`, a list is the lines."""
    if not (isinstance(method, str) and method.isascii() and method.isalpha()):
        raise BadRequest(f"{method!r} is not an HTTP method")
    target = "/" + quote(path.removeprefix("/"), safe=_LEFT_IN_URLS)
    if given := {name: _text(value) for name, value in (params or {}).items() if value is not None}:
        target += ("&" if "?" in target else "?") + urlencode(given, quote_via=quote)
    takes_query = not _TAKE_QUERIES.isdisjoint(path.partition("?")[0].split("/"))
    encode = search_to_json if takes_query else to_json
    if isinstance(body, list | tuple) and any(name in path for name in _TAKE_LINES):
        return (
            method.upper(),
            target,
            b"".join(_data(line, encode).rstrip() + b"\n" for line in body),
        )
    return method.upper(), target, b"" if body is None else _data(body, encode)


def interpret(method: str, response: Response) -> Any:
    """`HEAD` gives a bool. An answer with an error in it raises, and so does any other failure but
    a document that is not found, whose answer says so."""
    status = response.status
    if method == "HEAD" and status in (200, 404):
        return status == 200
    data = response.body if response.file is None else b"".join(response.file)
    if "json" in response.content_type and data:
        value = decode(data, "the answer")
    else:
        value = data.decode(errors="replace") if _is_text(response.content_type) else data
    if status < 400:
        return value
    error = value.get("error") if isinstance(value, dict) else None
    if isinstance(error, dict):
        raise error_from_json(error, status)
    if error is None and isinstance(value, dict) and status in (404, 408):
        return value
    kind = "resource_not_found_exception" if status == 404 else "exception"
    raise error_for(kind, status, f"{error or value or f'the status {status}'!s:.1000}")


def _is_text(content_type: str) -> bool:
    return content_type.startswith("text/") or "yaml" in content_type


def _text(value: Any) -> str:
    if hasattr(value, "tolist"):  # NumPy's booleans and arrays are not Python's.
        value = msgspec.json.decode(to_json(value))
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _data(body: Any, encode: Callable[[object], bytes]) -> bytes:
    if isinstance(body, str):
        return body.encode(errors="surrogatepass")
    return bytes(body) if isinstance(body, bytes | bytearray | memoryview) else encode(body)
