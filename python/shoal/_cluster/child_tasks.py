"""What a node does for another node's read is a child task, which ends when its parent does."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

from msgspec import Struct

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.tasks import id_of
from shoal._coordinator.transport import remote
from shoal._core import cancel
from shoal._core.cancel import Cancellable
from shoal._errors import CANCELLED, Error

_READS = ("search.", "scroll.", "pit.", "sql.")
_REPEAT_SECONDS = 0.02


class Parent(Struct, array_like=True):
    """The task that a call is made for."""

    id: str
    action: str
    indices: str
    timeout: float | None


def parent_for(c: Coordinator, call: str) -> Parent | None:
    """The parent to send with a call that this thread is about to make."""
    request = cancel.current()
    if request is None or not call.startswith(_READS):
        return None
    request.on_cancel(partial(_start_cancelling, c, request))
    return Parent(id_of(request), request.action, request.indices, request.remaining)


def as_child(
    c: Coordinator, call: str, parent: Parent | None, on_end: Callable[[Callable[[], None]], object]
) -> AbstractContextManager[None]:
    """The task to serve a call in. `on_end` takes what to do when the call ends, as it also does
    when its caller dies."""
    if parent is None:
        return nullcontext()
    action = f"{parent.action}[{call}]"
    child = Cancellable(
        c.node.id, action, parent.indices, "", timeout=parent.timeout, parent=parent.id
    )

    def cancel_orphan() -> None:
        if child.is_running:
            child.cancel(CANCELLED, 400, "the node that asked is gone")

    on_end(cancel_orphan)
    return child


def _start_cancelling(c: Coordinator, request: Cancellable) -> None:
    """Each node gets a thread of its own, so that a silent one delays no other."""
    with suppress(Error):  # The node has closed, and its calls have ended with it.
        for node in c.nodes.keys() - {c.node.id}:
            work = partial(_keep_cancelling, c, node, request)
            threading.Thread(target=work, name="shoal-cancel", daemon=True).start()


def _keep_cancelling(c: Coordinator, node: str, request: Cancellable) -> None:
    """A cancellation can overtake the call that it is meant for, so it is sent until the parent
    has ended."""
    while request.is_running and (cancellation := request.cancellation):
        with suppress(Error):
            c.transport.call(node, _cancel_children, id_of(request), *cancellation)
        time.sleep(_REPEAT_SECONDS)


@remote
def _cancel_children(c: Coordinator, parent: str, type: str, status: int, reason: str) -> None:
    c.tasks.cancel_children(parent, type, status, reason)
