"""An index's mappings as the cluster state holds them: JSON, and the patches made to it since.

A new field adds one patch, which is all that is stored, sent and compiled for it. The whole JSON is
put together when someone reads it, or once the patches outweigh it.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from shoal import _core
from shoal._errors import Error

_PATCH_SLACK_BYTES = 64 << 10


class _Patches(NamedTuple):
    """A linked list, whose earlier part the earlier mappings share."""

    last: bytes
    earlier: _Patches | None
    size: int


class _Routing(msgspec.Struct):
    option: dict[str, Any] = msgspec.field(default={}, name="_routing")


class Mappings:
    """An immutable value, safe across threads: all that it caches follows from its JSON."""

    def __init__(self, canonical: bytes = b"{}", patches: _Patches | None = None) -> None:
        self._base = canonical
        self._patches = patches
        self._whole = None if patches else canonical
        self._compiled: tuple[bytes, _core.mapping.Mapping] | None = None

    @classmethod
    def compile(cls, given: dict[str, Any], settings: bytes) -> Mappings:
        """Validates mappings in any spelling. `settings` are as `native_settings` gives them."""
        compiled = _core.mapping.Mapping(msgspec.json.encode(given), settings)
        mappings = cls(compiled.to_json())
        mappings._compiled = (settings, compiled)
        return mappings

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Mappings) and self.encoded == other.encoded)

    @property
    def encoded(self) -> bytes:
        """The canonical JSON."""
        if self._whole is None:
            self._whole = _core.mapping.apply_patches(self._base, self._patches_after(None) or [])
        return self._whole

    def decode(self) -> dict[str, Any]:
        return msgspec.json.decode(self.encoded, type=dict[str, Any])

    @cached_property
    def routing_required(self) -> bool:
        option = msgspec.json.decode(self._base, type=_Routing).option
        return option.get("required") in (True, "true")

    def compiled(self, settings: bytes) -> _core.mapping.Mapping:
        if (cached := self._compiled) is None or cached[0] != settings:
            cached = self._compiled = (settings, _core.mapping.Mapping(self.encoded, settings))
        return cached[1]

    def merged(self, update: bytes, settings: bytes) -> Mappings:
        """Returns itself if the update changes nothing, and raises if it conflicts."""
        compiled = self.compiled(settings)
        if (patch := compiled.patch_for(update)) is None:
            return self
        merged = self._followed_by(patch)
        merged._compiled = (settings, compiled.patched(patch))
        return merged

    def patched(self, patch: bytes) -> Mappings:
        """Applies a patch that is committed already."""
        patched = self._followed_by(patch)
        if cached := self._compiled:
            # The patch may rely on newer settings, under which the whole is compiled later.
            with suppress(Error):
                patched._compiled = (cached[0], cached[1].patched(patch))
        return patched

    def patches_since(self, earlier: Mappings) -> list[bytes] | None:
        """The patches that lead here from `earlier`, if they are known."""
        if self._base is earlier._whole:
            return self._patches_after(None)
        return self._patches_after(earlier._patches) if self._base is earlier._base else None

    def _patches_after(self, known: _Patches | None) -> list[bytes] | None:
        found, patches = [], self._patches
        while patches is not known:
            if patches is None:
                return None
            found.append(patches.last)
            patches = patches.earlier
        return found[::-1]

    def _followed_by(self, patch: bytes) -> Mappings:
        base, earlier = self._base, self._patches
        if earlier and earlier.size > len(base) + _PATCH_SLACK_BYTES:
            base, earlier = self.encoded, None
        size = len(patch) + (earlier.size if earlier else 0)
        later = Mappings(base, _Patches(patch, earlier, size))
        # No update may change `_routing`.
        later.routing_required = self.routing_required
        return later
