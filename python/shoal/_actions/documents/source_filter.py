"""The `_source` option of gets and updates."""

from __future__ import annotations

from typing import Any, Self

import msgspec

from shoal import _core
from shoal._actions import bodies
from shoal._state.patterns import split_list

_Names = str | list[str] | None


class _Parts(bodies.Body):
    includes: _Names = None
    excludes: _Names = None
    include: _Names = None
    exclude: _Names = None
    exclude_vectors: bool | None = None


class SourceFilter(msgspec.Struct, frozen=True):
    enabled: bool = True
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, option: Any) -> Self:
        """Reads any form that `_source` takes in a body."""
        if isinstance(option, bool):
            return cls(option)
        if isinstance(option, str | list | tuple):
            option = {"includes": option if isinstance(option, str) else list(option)}
        parts = bodies.parse(option, _Parts, "_source")
        includes = split_list(parts.includes or parts.include or "")
        return cls(True, tuple(includes), tuple(split_list(parts.excludes or parts.exclude or "")))

    def to_json(self) -> bytes:
        narrowed = {"includes": self.includes, "excludes": self.excludes}
        return msgspec.json.encode(self.enabled and narrowed)

    def apply(self, source: bytes | None) -> bytes | None:
        if source is None or not self.enabled:
            return None
        if not self.includes and not self.excludes:
            return source
        return _core.mapping.filter_source(source, self.to_json())
