"""How a coordinator reaches the node that holds a shard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar, TypeVarTuple

from shoal._errors import Error

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")
Handler = TypeVar("Handler", bound=Callable[..., Any])
Receiver = TypeVar("Receiver", covariant=True)

REMOTE_HANDLERS: set[Callable[..., Any]] = set()


def remote(handler: Handler) -> Handler:
    """Marks a function that other nodes call. It also needs a name, in `_cluster/calls.py`."""
    REMOTE_HANDLERS.add(handler)
    return handler


class Transport(Protocol[Receiver]):
    def call(
        self,
        node_id: str,
        handler: Callable[[Receiver, *Arguments], Answer],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Answer:
        """Runs `handler` on that node, and returns what it returns or raises what it raises.

        A handler's first argument is the coordinator of the node that it runs on. It knows nothing
        of its caller but the other arguments. `timeout` is the seconds to wait for another node,
        in place of the call's usual deadline.
        """


class DirectTransport(Generic[Receiver]):
    """The transport of a cluster of one: a function call."""

    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver

    def call(
        self,
        node_id: str,
        handler: Callable[[Receiver, *Arguments], Answer],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Answer:
        return handler(self._receiver, *arguments)


def outcome(call: Callable[[], Answer]) -> Answer | Error:
    try:
        return call()
    except Error as error:
        return error
