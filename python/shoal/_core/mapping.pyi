"""Mappings, source filters and dates. JSON crosses as bytes."""

from typing import Self, final

__all__ = ["Mapping", "filter_source", "format_date", "parse_date"]

@final
class Mapping:
    """A checked and compiled mapping, with its analyzers. It never changes."""

    def __new__(cls, mappings: bytes, settings: bytes) -> Self:
        """`settings` are the index's, nested and without the `index` level."""
    def merge(self, update: bytes) -> Mapping:
        """This mapping with fields added or changed. A conflict is refused."""
    def to_json(self) -> bytes:
        """The canonical spelling, which `GET _mapping` shows."""
    def fields(self) -> bytes:
        """By full name, each field, multi-field, alias and object, as an object with `type`,
        `indexed`, `doc_values`, `nested_path` and `path`, which for an alias is its target."""
    @property
    def source_enabled(self) -> bool: ...
    @property
    def routing_required(self) -> bool: ...

def filter_source(source: bytes, option: bytes) -> bytes:
    """What the `_source` option keeps of a source."""

def parse_date(
    text: str, format: str | None = None, zone: str = "UTC", now: int | None = None
) -> int:
    """Milliseconds since the epoch. Date math is read only if `now` is given."""

def format_date(millis: int, format: str | None = None, zone: str = "UTC") -> str: ...
