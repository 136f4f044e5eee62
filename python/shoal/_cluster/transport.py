"""The second seam of a cluster: how the coordinator reaches the node that holds a shard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar, TypeVarTuple

from shoal._errors import Error
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


class Transport(Protocol):
    def call(
        self, node_id: str, handler: Callable[[Node, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer:
        """Runs `handler` on that node, and returns what it returns or raises what it raises.

        A handler is a module-level function, so that it can be named to another process, and it
        knows nothing of its caller but the arguments.
        """


class DirectTransport:
    """The transport of a cluster of one: a function call."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def call(
        self, node_id: str, handler: Callable[[Node, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer:
        return handler(self._node, *arguments)


def outcome(call: Callable[[], Answer]) -> Answer | Error:
    try:
        return call()
    except Error as error:
        return error
