"""The methods of `Backend` on the wire, as `POST /_shoal/call/NAME`.

The arguments travel as a MessagePack array, which holds bytes as they are. The result travels as
JSON, which holds any number that a document can, or as itself if it is bytes. Both are read by the
types that `Backend` declares, so a new method there is forwarded with no more code.

A client first asks `GET /_shoal/call` which versions of these calls the server speaks, and names
the newest that both do in each call.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple, get_type_hints

import msgspec

from shoal._backends.backend import Backend
from shoal._backends.local import LocalBackend
from shoal._coordinator.coordinator import Coordinator
from shoal._core import VERSION
from shoal._core.memory import Reservation
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import route
from shoal._state.cluster_state import Json

PROTOCOLS = (2,)
"""The versions of the calls that this shoal speaks. A test pins the types of each call to them."""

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


def agree(offer: Any, where: str) -> int:
    """The protocol to speak, given the answer of `GET /_shoal/call`."""
    match offer:
        case {"version": version, "protocols": list(protocols)}:
            if common := [protocol for protocol in PROTOCOLS if protocol in protocols]:
                return max(common)
            raise _mismatch(f"{where} is shoal {version}, which speaks the protocols {protocols}")
    raise _mismatch(f"{where} is not shoal, or is a release that speaks only protocol 1")


def _mismatch(other_side: str) -> BadRequest:
    return BadRequest(
        f"{other_side}, and shoal {VERSION} speaks {list(PROTOCOLS)}: upgrade the older of the two",
        type="protocol_mismatch_exception",
    )


@route("GET", "/_shoal/call")
def protocols(c: Coordinator, r: Request) -> Json:
    return {"version": VERSION, "protocols": PROTOCOLS}


@route("POST", "/_shoal/call/{name}", params="protocol", body="lines")
def call(c: Coordinator, r: Request) -> Response:
    name, protocol = r.parts["name"], r.params.get("protocol", "1")
    if protocol not in map(str, PROTOCOLS):
        raise _mismatch(f"the client speaks protocol {protocol:.20}")
    if name not in FORWARDED:
        raise BadRequest(f"there is no call [{name}]")
    try:
        arguments = _signature(name).arguments.decode(r.body)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BadRequest(f"cannot read the arguments of {name}: {error}") from None
    with Reservation() as memory:
        result = getattr(LocalBackend(c, memory), name)(*arguments)
        if type(result) is bytes:
            return Response(200, result, "application/octet-stream")
        return answer(result)
