"""An immutable run of documents, and which of them have since been deleted."""

from collections.abc import Callable
from typing import Any

from bench.reference.fields import Field, InvertedField, Json


class Segment:
    def __init__(self, fields: dict[str, Field], documents: list[tuple[str, Json]]) -> None:
        self.ids = [id for id, _ in documents]
        self.sources = [source for _, source in documents]
        self.inverted = {
            name: InvertedField(field, self.sources)
            for name, field in fields.items()
            if field.has_terms
        }
        self.live = {id: doc for doc, id in enumerate(self.ids)}

    def live_documents(self) -> list[tuple[str, Json]]:
        return [(self.ids[doc], self.sources[doc]) for doc in sorted(self.live.values())]

    def docs_where(self, field: Field, test: Callable[[Any], bool]) -> list[int]:
        """The documents with a value that passes `test`."""
        sources = enumerate(self.sources)
        return [doc for doc, source in sources if any(map(test, field.values(source)))]
