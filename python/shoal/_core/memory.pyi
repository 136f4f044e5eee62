"""The memory budget that all requests of the process share. Sizes are in bytes."""

from typing import Self, final

__all__ = [
    "Reservation",
    "cached",
    "limit",
    "lines_size",
    "reserved",
    "reset",
    "set_limit",
    "tree_size",
]

@final
class Reservation:
    """One request's part of the budget. It is released at the end of `with`, or with the object."""

    def __new__(cls) -> Self: ...
    def add(self, bytes: int) -> None:
        """Reserves more, or raises `Overloaded` if the budget has no room."""

    def force(self, bytes: int) -> None:
        """Reserves more even past the limit, for memory that cannot be refused any more."""

    def release(self, *, keep: int = 0) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, _kind: object, _error: object, _traceback: object, /) -> None: ...

def limit() -> int: ...
def set_limit(bytes: int) -> None: ...
def reserved() -> int: ...
def cached() -> int:
    """What is kept between requests, until a request needs the room."""

def reset() -> None:
    """Forgets all reservations. A forked child lacks the threads that would release them."""

def lines_size(body: bytes) -> int:
    """About how much it takes to work through a body of JSON lines, and to answer each."""

def tree_size(json: bytes) -> int:
    """About how much `json` takes once it is decoded."""
