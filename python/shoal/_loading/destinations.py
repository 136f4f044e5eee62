"""Getting each index ready before a load first writes to it."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote

import msgspec

from shoal._backends.backend import Backend
from shoal._errors import BadRequest, Error, IndexExists, with_details
from shoal._loading import fast_settings
from shoal._loading.column_mappings import is_dynamic, new_properties
from shoal._loading.fast_settings import path
from shoal._loading.readers.columns import kind_of, refuse_clashes
from shoal._loading.readers.index_name import IndexName
from shoal._state.cluster_state import Json
from shoal._values.encoding import to_json

_log = logging.getLogger("shoal.load")


class Destinations:
    """`definition` is mappings, or the whole body of `PUT /index`. Entering restores what a killed
    fast load has left, and leaving restores what this one has changed."""

    def __init__(
        self, backend: Backend, name: IndexName, definition: Mapping[str, Any] | None, fast: bool
    ) -> None:
        self.types: dict[str, str] = {}
        """The types of the fields that no mapping has."""
        self._backend, self._name, self._fast = backend, name, fast
        given = msgspec.json.decode(to_json(definition or {}))
        if not isinstance(given, dict):
            raise BadRequest(f"mappings are a dict, not {type(definition).__name__}")
        whole = given.keys() <= {"mappings", "settings", "aliases"}
        self._definition: Json = given if whole else {"mappings": given}
        self._ready: set[str] = set()
        self._mapped: dict[str, Json] = {}
        self._takes_new_fields = True
        self._inherited: dict[str, Json] = {}
        """The columns that earlier indices of a dated name have, which a new one gets too."""

    def __enter__(self) -> Self:
        if not self._fast:
            fast_settings.restore(self._backend, self._name.pattern)
        if self._definition and not self._name.field:
            self.prepare(self._name.text)
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        try:
            for expression in dict.fromkeys([self._name.pattern, *self._ready] * self._fast):
                fast_settings.restore(self._backend, expression)
        except Error as error:
            if not failure:
                raise
            _log.warning(f"the bulk-load settings stay until the next load: {error}")

    def mapped_fields(self) -> dict[str, Json]:
        """The fields, by dotted name, that the indices have or would get from a template or the
        definition."""
        sources = self._mappings(self._name.pattern)
        if self._name.field or not sources:
            simulate = f"/_index_template/_simulate_index/{quote(self._name.example, safe='')}"
            template = self._backend.request("POST", simulate, None, None).get("template", {})
            sources.append(template.get("mappings"))
        sources.append(self._definition.get("mappings"))
        self._takes_new_fields = all(map(is_dynamic, filter(None, sources)))
        self._mapped = {name: field for mappings in sources for name, field in _fields(mappings)}
        return self._mapped

    def prepare(self, index: str) -> None:
        if index in self._ready:
            return
        self._ready.add(index)
        try:
            if self._definition or self.types or self._inherited or self._fast:
                self._define(index)
            if self._fast:
                fast_settings.apply(self._backend, index)
            elif index != self._name.text:
                fast_settings.restore(self._backend, index)
        except Error as error:
            self._ready.discard(index)
            raise with_details(error, index=index) from None

    def add_columns(self, columns: Mapping[str, str | None]) -> None:
        """Each column comes with the type that its files propose, if any."""
        self.types = types = {name: kind for name, kind in columns.items() if kind}
        if self._takes_new_fields:
            refuse_clashes(types.keys() | (columns.keys() & self._mapped.keys()))
        if self._name.field:
            self._inherited = {name: self._mapped[name] for name in columns if name in self._mapped}
        if types:
            _log.info("Columns: " + ", ".join(f"{name} ({kind})" for name, kind in types.items()))
            for index in self._ready:
                self._add_fields(index)

    def _define(self, index: str) -> None:
        """An index that is there already must agree with the definition, or be able to."""
        made = False
        if not self._backend.request("HEAD", path(index, "").rstrip("/"), None, None):
            with suppress(IndexExists):
                made = bool(self._backend.create_index(index, self._definition))
        if not made:
            aliases = (self._definition.get("aliases") or {}).items()
            changes = {
                "_settings": self._definition.get("settings"),
                "_mapping": self._definition.get("mappings"),
            }
            changes = {place: body for place, body in changes.items() if body}
            changes |= {f"_alias/{quote(name, safe='')}": alias for name, alias in aliases}
            for place, body in changes.items():
                self._backend.request("PUT", path(index, place), None, body)
        if self.types or self._inherited:
            self._add_fields(index)

    def _add_fields(self, index: str) -> None:
        """A mapping that takes no new fields is left as it is."""
        for mappings in self._mappings(index)[-1:]:
            known = dict(_fields(mappings))
            for name, kind in self.types.items():
                if kind == "double" and kind_of(known.get(name, {})) == "whole":
                    raise BadRequest(
                        f"[{name}] has fractions, but another load has just made it a whole number "
                        f"in [{index}]; give all loaders the same --mappings"
                    )
            if new := new_properties(self.types, self._inherited, mappings, known):
                self._backend.request("PUT", path(index, "_mapping"), None, {"properties": new})

    def _mappings(self, expression: str) -> list[Any]:
        options = {"ignore_unavailable": True, "include_guessed": True}
        answer = self._backend.request("GET", path(expression, "_mapping"), options, None)
        return [answer[index]["mappings"] for index in sorted(answer)]


def _fields(mapping: Any, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """What is malformed is passed over here, and refused when the index is made."""
    properties = mapping.get("properties") if isinstance(mapping, dict) else None
    for name, field in properties.items() if isinstance(properties, dict) else ():
        if isinstance(field, dict):
            yield prefix + name, field
            yield from _fields(field, f"{prefix}{name}.")
