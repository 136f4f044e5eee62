"""The arguments of `Index`'s methods: their types, and checking them on the way to an action."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal
from uuid import UUID

from shoal._actions.documents.load import Lines
from shoal._errors import BadRequest

Id = str | int | UUID
Refresh = bool | Literal["wait_for"]
OpType = Literal["index", "create"]
VersionType = Literal["internal", "external", "external_gte"]
Source = bool | str | Sequence[str] | Mapping[str, Any]


def as_id(id: Id) -> str:
    return _text(id, "an id")


def as_routing(routing: Id | None) -> str | None:
    return None if routing is None else _text(routing, "a routing value")


def as_whole(value: int | None, name: str) -> int | None:
    """A plain `int`, also from NumPy's."""
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise BadRequest(f"{name} is a whole number, not {value!r}")
    return int(value)


def as_op_type(op_type: OpType) -> OpType:
    if op_type not in ("index", "create"):
        raise BadRequest(f'op_type is "index" or "create", not {op_type!r}')
    return op_type


def as_refresh(refresh: Refresh) -> Literal["false", "true", "wait_for"]:
    if isinstance(refresh, bool):
        return "true" if refresh else "false"
    if refresh != "wait_for":
        raise BadRequest(f'refresh is True, False or "wait_for", not {refresh!r}')
    return refresh


def check_on_error(on_error: object) -> None:
    """Now, and not at the first refusal, which may be hours away."""
    if on_error is not None and not callable(on_error):
        raise BadRequest(f"on_error is a function that takes each Refusal, not {on_error!r}")


def as_lines(
    index: str,
    id_field: str | Sequence[str] | None,
    routing: Id | None,
    op_type: OpType,
    pipeline: str | None,
) -> Lines:
    """What each chunk of a load is sent with."""
    fields = id_field if isinstance(id_field, list | tuple) else [id_field] * (id_field is not None)
    if not all(isinstance(field, str) and field for field in fields):
        raise BadRequest(f"id_field is a field's name or a list of them, not {id_field!r}")
    names = tuple(map(str, fields))
    return Lines(index, b"", names, as_op_type(op_type), as_routing(routing), pipeline)


def _text(value: Id, what: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and any("\ud800" <= unit <= "\udfff" for unit in value):
            raise BadRequest(f"{what} must be valid Unicode, and {value!a} is not")
        return str.__str__(value)
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise BadRequest(f"{what} is a str, an int or a UUID, not {type(value).__name__}")
    return str(int(value))
