"""An index's mappings and analysis settings, as the Rust core understands them."""

from __future__ import annotations

from typing import Self

import msgspec

from shoal import _core
from shoal._cluster.specs import native_settings
from shoal._cluster.state import Alias, IndexMetadata, Json, Settings
from shoal._errors import BadRequest


class Schema:
    """Making one validates it."""

    def __init__(self, index: str, settings: Settings, mappings: Json) -> None:
        self._index = index
        self._settings = native_settings(settings)
        self._mapping = _core.mapping.Mapping(msgspec.json.encode(mappings), self._settings)

    @classmethod
    def of(cls, index: IndexMetadata) -> Self:
        return cls(index.name, index.settings, index.mappings)

    def mappings(self) -> Json:
        """In the canonical form that `GET /_mapping` shows."""
        return msgspec.json.decode(self._mapping.to_json(), type=Json)

    def merged(self, update: bytes) -> Json:
        return msgspec.json.decode(self._mapping.merge(update).to_json(), type=Json)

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
