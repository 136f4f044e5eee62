"""Calls between nodes as MessagePack: a handler's name and arguments, and its answer or error.

Only functions marked `remote` can be called, and their annotations say how to decode, so a
request can neither name other code nor build other objects.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import GenericAlias
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Raw, Struct

from shoal._cluster.state import Json
from shoal._errors import BadRequest, Error, error_from_json
from shoal._node.node import Node

PROTOCOL = 1
"""Raised whenever a handler changes in a way that an older node would misread."""

Handler = TypeVar("Handler", bound=Callable[..., Any])

_HANDLERS: dict[str, Callable[..., Any]] = {}


def _name(handler: Callable[..., Any]) -> str:
    return f"{handler.__module__}:{handler.__name__}"


def remote(handler: Handler) -> Handler:
    """Lets other nodes call a function, whose first argument is the `Node` that it runs on."""
    _HANDLERS[_name(handler)] = handler
    return handler


@remote
def ping(node: Node) -> None:
    node.check_open()


class Request(Struct, array_like=True):
    handler: str
    session: str
    """Of the process that it is meant for."""
    state_version: int
    """The caller's. The receiver waits a little for it."""
    arguments: Raw

    def bind(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        module = self.handler.partition(":")[0]
        if self.handler not in _HANDLERS and module.startswith(("shoal._actions.", "shoal._sql.")):
            with suppress(ModuleNotFoundError):
                import_module(module)
        if (handler := _HANDLERS.get(self.handler)) is None:
            raise BadRequest(f"this node has no handler [{self.handler}]: upgrade it")
        return handler, _decoders(handler)[0].decode(self.arguments)


class _Response(Struct, array_like=True):
    status: int
    body: Raw


def encode_request(
    handler: Callable[..., Any], session: str, state_version: int, arguments: tuple[Any, ...]
) -> bytes:
    encoded = Raw(msgspec.msgpack.encode(arguments))
    return msgspec.msgpack.encode(Request(_name(handler), session, state_version, encoded))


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
