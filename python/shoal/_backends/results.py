"""What reading and writing documents returns."""

from __future__ import annotations

from typing import Any

from msgspec import Struct


class Document(Struct, frozen=True):
    index: str
    id: str
    source: dict[str, Any]
    """The source is empty if it was not asked for, or if the mapping does not keep it."""
    version: int
    seq_no: int
    primary_term: int
    routing: str | None = None


class WriteResult(Struct, frozen=True):
    index: str
    id: str
    result: str
    """`created`, `updated`, `deleted`, `not_found` or `noop`."""
    version: int
    seq_no: int
    primary_term: int


class BulkResult(Struct, frozen=True):
    loaded: int
    refused: int
