"""Reading while indices are being deleted or closed.

An action resolves its names in one state, and reaches the shards a moment later. If an index has
gone meanwhile, the newer state decides: a pattern or an alias then leads to the other indices, and
the index's own name gets the error that any later request would.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from shoal._coordinator.coordinator import Coordinator
from shoal._errors import Error, IndexClosed, IndexNotFound

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_REMOVALS = (IndexNotFound.type, IndexClosed.type, "already_closed_exception")
# Another node may act on a state before this one has heard of it.
_CATCH_UP_SECONDS = 10
_ATTEMPTS = 100


def is_removal(error: Error) -> bool:
    """Whether a node has let go of a copy that the request's state still listed. An error from
    resolving a name is none, and is told by its `index_uuid`."""
    return error.type in _REMOVALS and "index_uuid" not in error.details


def repeated_after_removal(
    read: Callable[Concatenate[Coordinator, Arguments], Answer],
) -> Callable[Concatenate[Coordinator, Arguments], Answer]:
    """Makes an action that changes nothing start again in the newer state."""

    @wraps(read)
    def repeating(
        c: Coordinator, /, *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Answer:
        attempts = 0
        while True:
            version = c.state.version
            try:
                return read(c, *arguments, **options)
            except Error as error:
                attempts += 1
                if not (is_removal(error) and attempts < _ATTEMPTS and _await_newer(c, version)):
                    raise

    return repeating


def _await_newer(c: Coordinator, version: int) -> bool:
    return c.await_state(lambda state: state.version != version, _CATCH_UP_SECONDS)
