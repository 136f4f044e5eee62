"""Reads that can be listed and stopped. `rust/base/src/cancel.rs` says how native work stops."""

from collections.abc import Callable
from typing import Self, TypeVar, final

__all__ = ["Cancellable", "caller", "check", "current", "running"]

_Result = TypeVar("_Result")

@final
class Cancellable:
    """A request that reads. Within `with`, it is the thread's `current` one and is `running`, and
    native reads on that thread end soon after it is cancelled or its `timeout` seconds pass.

    One that is entered within another does nothing, since it is part of the outer request.
    """

    def __new__(
        cls,
        node: str,
        action: str,
        indices: str,
        source: bytes | str,
        *,
        timeout: float | None = None,
        parent: str | None = None,
        background: bool = False,
    ) -> Self: ...
    @property
    def node(self) -> str: ...
    @property
    def action(self) -> str: ...
    @property
    def indices(self) -> str: ...
    @property
    def source(self) -> bytes | str:
        """The body or statement, for a listing."""

    @property
    def parent(self) -> str | None:
        """The id of the task on another node that this one works for."""

    @property
    def number(self) -> int:
        """A number that no other request of the process has."""

    @property
    def caller(self) -> int:
        """The `caller()` of the thread that has entered it."""

    @property
    def background(self) -> bool:
        """Whether it goes on after its client has left."""

    @property
    def cancellation(self) -> tuple[str, int, str] | None:
        """The arguments of `cancel`, once that was called."""

    @property
    def elapsed(self) -> float: ...
    @property
    def remaining(self) -> float | None:
        """The seconds left of the timeout."""

    @property
    def is_running(self) -> bool: ...
    @property
    def is_cancelled(self) -> bool: ...
    def __enter__(self) -> None: ...
    def __exit__(self, _kind: object, _error: object, _traceback: object, /) -> None: ...
    def run(self, work: Callable[[], _Result]) -> _Result:
        """Calls `work` as part of this request, on a thread that helps with it."""

    def cancel(self, type: str, status: int, reason: str) -> None:
        """Makes the request end with this error. Only the first call counts."""

    def on_cancel(self, callback: Callable[[], object]) -> None:
        """Has `callback` called when the request is cancelled, or now if it has been. Only the
        first callback counts."""

    def check(self) -> None:
        """Raises if the request is to stop."""

def current() -> Cancellable | None: ...
def check() -> None:
    """Raises if this thread's request is to stop."""

def running() -> list[Cancellable]:
    """The requests of all threads and nodes in this process."""

def caller() -> int:
    """A number that names this thread."""
