"""An index's mappings and analysis settings, as the Rust core understands them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

import msgspec

from shoal import _core
from shoal._errors import BadRequest
from shoal._state.cluster_state import Alias, IndexMetadata, Json, Settings
from shoal._state.mappings import Mappings
from shoal._state.specs import native_settings


def shown(mappings: Mappings) -> Json:
    """The mappings without the parameter `guessed`, which Elasticsearch's clients do not know."""
    definition = mappings.decode()
    if b'"guessed"' in mappings.encoded:
        _hide_guesses(definition)
    return definition


def _hide_guesses(definition: Json) -> None:
    definition.pop("guessed", None)
    for child in (definition.get("properties") or definition.get("fields", {})).values():
        _hide_guesses(child)


def has_analysis(names: Iterable[str]) -> bool:
    """Whether any of these settings defines a part of an analyzer."""
    return any(name.startswith("index.analysis.") for name in names)


class Schema:
    """An index's mappings and settings, which are validated when the schema is made.

    `new_analysis` says that the request gives analysis settings, which have limits that stored ones
    are free of.
    """

    def __init__(
        self,
        index: str,
        settings: Settings,
        mappings: Mappings | Json,
        *,
        new_analysis: bool = False,
    ) -> None:
        self._index = index
        self._settings = native_settings(settings)
        if new_analysis:
            # The mapping below shares these analyzers, for as long as they are held.
            self._analyzers = _core.mapping.Mapping(b"{}", self._settings, new_analysis=True)
        if not isinstance(mappings, Mappings):
            mappings = Mappings.compile(mappings, self._settings)
        self.mappings = mappings
        self._mapping = mappings.compiled(self._settings)

    @classmethod
    def of(cls, index: IndexMetadata) -> Self:
        return cls(index.name, index.settings, index.mappings)

    def analyze(self, request: Json) -> Json:
        answer = _core.analysis.analyze(self._mapping, msgspec.json.encode(request))
        return msgspec.json.decode(answer, type=Json)

    def check_filters(self, aliases: dict[str, Alias]) -> None:
        for name, alias in aliases.items():
            if alias.filter is None:
                continue
            query = msgspec.json.encode(alias.filter)
            try:
                _core.search.check_query(self._index, self._mapping, self._settings, query)
            except BadRequest as error:
                raise BadRequest(f"the alias [{name}] has a bad filter: {error}") from None
