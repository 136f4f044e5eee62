"""Field mappings, and the inverted index of one field."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bench.reference import substrings
from bench.reference.analysis import ANALYZERS, chinese
from bench.reference.fst import Fst
from bench.reference.similarity import SIMILARITIES, stored_length

Json = dict[str, Any]

POSITION_GAP = 100


class Field:
    def __init__(self, name: str, mapping: Json, settings: Json) -> None:
        self.name = self._source_name = name
        self.is_text = mapping["type"] == "text"
        self.has_terms = mapping["type"] in ("text", "keyword", "wildcard")
        self.analyze = ANALYZERS[mapping.get("analyzer", "standard" if self.is_text else "keyword")]
        similarity = mapping.get("similarity", "BM25")
        options = dict(settings.get("similarity", {}).get(similarity, {"type": similarity}))
        self.similarity = partial(SIMILARITIES[options.pop("type")], **options)

    @property
    def is_chinese(self) -> bool:
        return self.analyze is chinese

    def companions(self) -> Iterator["Field"]:
        """The fields that index other terms for the same values."""
        for suffix, analyze in substrings.ANALYZERS.items() if self.is_chinese else ():
            companion = copy.copy(self)
            companion.name, companion.analyze = self.name + suffix, analyze
            yield companion

    def values(self, source: Json) -> list[Any]:
        given = source.get(self._source_name)
        return [
            value for value in (given if isinstance(given, list) else [given]) if value is not None
        ]

    def positions(self, source: Json) -> dict[str, list[int]]:
        """Where each term occurs. A keyword occurs once, however often it is given."""
        if not self.is_text:
            return {value: [0] for value in self.values(source)}
        found, position = defaultdict(list), 0
        for value in self.values(source):
            for term in self.analyze(value):
                found[term].append(position)
                position += 1
            position += POSITION_GAP
        return found


@dataclass
class Postings:
    docs: list[int] = field(default_factory=list)
    positions: dict[int, list[int]] = field(default_factory=dict)


class InvertedField:
    def __init__(self, field: Field, sources: list[Json]) -> None:
        by_term: dict[bytes, Postings] = defaultdict(Postings)
        self.lengths: list[int] = []
        self.doc_count = self.total_length = 0
        for doc, source in enumerate(sources):
            length = 0
            for term, positions in field.positions(source).items():
                postings = by_term[term.encode()]
                postings.docs.append(doc)
                postings.positions[doc] = positions
                length += len(positions)
            self.lengths.append(stored_length(length) if field.is_text else 1)
            self.doc_count += length > 0
            self.total_length += length
        terms = sorted(by_term)
        self._terms = Fst(terms)
        self._postings = [by_term[term] for term in terms]

    def postings(self, term: str) -> Postings:
        ordinal = self._terms.get(term.encode())
        return Postings() if ordinal is None else self._postings[ordinal]

    def starting_with(self, prefix: str) -> Iterator[tuple[str, Postings]]:
        for term, ordinal in self._terms.starting_with(prefix.encode()):
            yield term.decode(), self._postings[ordinal]
