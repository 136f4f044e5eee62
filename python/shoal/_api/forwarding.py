"""The methods of `Backend` on the wire, as `POST /_shoal/call/NAME`.

The arguments travel as a MessagePack array, which holds bytes as they are. The result travels as
JSON, which holds any number that a document can, or as itself if it is bytes. Both are read by the
types that `Backend` declares, so a new method there is forwarded with no more code.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple, get_type_hints

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._api.backend import Backend
from shoal._api.local import LocalBackend
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import route

CONTENT_TYPE = "application/vnd.shoal+msgpack"
# A caller must not name a path on the server or close it. REST needs no forwarding.
_NOT_FORWARDED = ("backup", "close", "request")
FORWARDED = tuple(name for name in dir(Backend) if name[0] != "_" and name not in _NOT_FORWARDED)


class _Signature(NamedTuple):
    arguments: msgspec.msgpack.Decoder[Any]
    result: msgspec.json.Decoder[Any] | None


@cache
def _signature(name: str) -> _Signature:
    hints = get_type_hints(getattr(Backend, name))
    result = hints.pop("return")
    return _Signature(
        msgspec.msgpack.Decoder(tuple.__class_getitem__(tuple(hints.values()))),
        None if result is bytes else msgspec.json.Decoder(result),
    )


def pack_arguments(name: str, arguments: tuple[Any, ...]) -> bytes:
    try:
        return msgspec.msgpack.encode(arguments)
    except (TypeError, OverflowError, UnicodeError, RecursionError) as error:
        raise BadRequest(f"an argument of {name} cannot be sent: {error}") from None


def unpack_result(name: str, body: bytes) -> Any:
    decoder = _signature(name).result
    return decoder.decode(body) if decoder else body


@route("POST", "/_shoal/call/{name}", body=True)
def call(c: Coordinator, r: Request) -> Response:
    name = r.parts["name"]
    if name not in FORWARDED:
        raise BadRequest(f"this server has no call [{name}]; is it older than the client?")
    try:
        arguments = _signature(name).arguments.decode(r.body)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BadRequest(f"cannot read the arguments of {name}: {error}") from None
    result = getattr(LocalBackend(c), name)(*arguments)
    return (
        Response(200, result, "application/octet-stream")
        if type(result) is bytes
        else answer(result)
    )
