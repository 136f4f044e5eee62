"""Calls between nodes as MessagePack: a handler's name and arguments, and its answer or error.

Only the functions in `calls` can be called, and their annotations say how to decode, so a
request can neither name other code nor build other objects.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from types import GenericAlias
from typing import Any, get_type_hints

import msgspec
from msgspec import Raw, Struct

from shoal._cluster.calls import HANDLERS
from shoal._cluster.child_tasks import Parent
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._errors import BadRequest, Error, error_from_json
from shoal._state.cluster_state import Json

_NAMES = {handler: name for name, handler in HANDLERS.items()}


def name_of(handler: Callable[..., Any]) -> str:
    return _NAMES[f"{handler.__module__}:{handler.__name__}"]


@cache
def handler_named(name: str) -> Callable[..., Any]:
    if name not in HANDLERS:
        raise BadRequest(f"this node has no call [{name}]: upgrade it")
    handler: Callable[..., Any] = resolve_name(HANDLERS[name])
    return handler


@remote
def ping(c: Coordinator) -> None:
    c.node.check_open()


class Request(Struct, array_like=True):
    handler: str
    session: str
    """The session of the process that the request is meant for."""
    state_version: int
    """The caller's. The receiver waits a little for it."""
    arguments: Raw
    parent: Parent | None

    def bind(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        handler = handler_named(self.handler)
        return handler, _decoders(handler)[0].decode(self.arguments)


class _Response(Struct, array_like=True):
    status: int
    body: Raw


def encode_request(
    handler: Callable[..., Any],
    session: str,
    state_version: int,
    arguments: tuple[Any, ...],
    parent: Parent | None = None,
) -> bytes:
    encoded = Raw(msgspec.msgpack.encode(arguments))
    return msgspec.msgpack.encode(
        Request(name_of(handler), session, state_version, encoded, parent)
    )


def decode_request(data: bytes) -> Request:
    return msgspec.msgpack.decode(data, type=Request)


def encode_answer(answer: object) -> bytes:
    return msgspec.msgpack.encode((200, answer))


def encode_error(error: Error) -> bytes:
    return msgspec.msgpack.encode((error.status, error.to_json()))


def decode_response(handler: Callable[..., Any], data: bytes) -> Any:
    """Returns what the handler returned, or raises what it raised."""
    response = msgspec.msgpack.decode(data, type=_Response)
    if response.status != 200:
        raise error_from_json(msgspec.msgpack.decode(response.body, type=Json), response.status)
    return _decoders(handler)[1].decode(response.body)


@cache
def _decoders(
    handler: Callable[..., Any],
) -> tuple[msgspec.msgpack.Decoder[Any], msgspec.msgpack.Decoder[Any]]:
    hints = get_type_hints(handler)
    answer = hints.pop("return")
    arguments = GenericAlias(tuple, tuple(hints.values())[1:])
    return msgspec.msgpack.Decoder(arguments), msgspec.msgpack.Decoder(answer)
