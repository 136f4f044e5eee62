"""Seeded documents, and a pair of engines that are given the same writes."""

import random
from typing import Any

import pytest

import shoal
from bench import reference

Json = dict[str, Any]

# Zipf's law over these gives terms that are stored as bitsets, as blocks and inline.
WORDS = [first + second + third for third in "nrstl" for second in "aeiou" for first in "bcdfghkmp"]
WORD_WEIGHTS = [rank**-1.4 for rank in range(1, len(WORDS) + 1)]
TAGS = ["red", "green", "grey", "Red", "dark red", "红", "红色", "rare"]
TAG_WEIGHTS = [40, 20, 10, 5, 5, 3, 2, 0.2]
TEXT_FIELDS = ["body", "title", "tuned", "classic", "boolean"]

MAPPINGS = {
    "properties": {
        "id": {"type": "keyword"},
        "body": {"type": "text"},
        "title": {"type": "text"},
        "tuned": {"type": "text", "similarity": "tuned"},
        "classic": {"type": "text", "similarity": "classic"},
        "boolean": {"type": "text", "similarity": "boolean"},
        "tag": {"type": "keyword"},
        "code": {"type": "wildcard"},
        "year": {"type": "long"},
        "price": {"type": "double"},
    }
}
SETTINGS = {
    "refresh_interval": "-1",
    "similarity": {"tuned": {"type": "BM25", "k1": 0.9, "b": 0.4}},
    # A merge changes the statistics, so none may happen but those that a test asks for.
    "merge": {"policy": {"segments_per_tier": 100, "deletes_pct_allowed": 50}},
}


def document(rng: random.Random, id: int) -> Json:
    def text(most: int) -> str:
        return " ".join(rng.choices(WORDS, WORD_WEIGHTS, k=rng.randint(1, most)))

    optional = {
        "title": [text(4) for _ in range(rng.choice([1, 1, 2]))],
        "tuned": text(8),
        "classic": text(8),
        "boolean": text(4),
        "tag": rng.choices(TAGS, TAG_WEIGHTS, k=rng.randint(0, 3)),
        "code": rng.choice(TAGS) + rng.choice(WORDS),
        "year": [rng.randint(0, 40) for _ in range(rng.choice([1, 1, 2]))],
        "price": rng.randint(0, 160) / 4,
    }
    # Lengths beyond 39 are rounded when they are stored.
    body = text(rng.choices([6, 20, 200], [20, 10, 1])[0])
    return {"id": str(id), "body": body} | {k: v for k, v in optional.items() if rng.random() < 0.7}


class Pair:
    def __init__(
        self, db: shoal.Database, name: str, shards: int = 1, mappings: Json = MAPPINGS
    ) -> None:
        settings = SETTINGS | {"number_of_shards": shards}
        self.native = db.create_index(name, mappings=mappings, settings=settings)
        self.reference = reference.Index(mappings, settings)

    def add_segment(self, documents: list[Json], deleted: list[int] | None = None) -> None:
        for engine in (self.native, self.reference):
            engine.bulk(documents, id_field="id")
            for id in deleted or []:
                engine.delete(str(id))
            engine.refresh()

    def merge(self) -> None:
        self.native.force_merge(max_num_segments=1)
        self.reference.force_merge()

    def _native_hits(self, query: Json, size: int, **options: Any) -> tuple[int | None, list[Any]]:
        found = self.native.search(query, size=size, source=False, **options)
        return found.total, [(hit.id, reference.similarity.f32(hit.score)) for hit in found.hits]

    def check_exactly(self, query: Json, size: int, *, dfs: bool = False) -> None:
        """The same count, hits and order, and scores equal to the last bit."""
        total, hits = self.reference.search(query, size, dfs=dfs)
        options = {"search_type": "dfs_query_then_fetch"} if dfs else {}
        assert self._native_hits(query, size, **options) == (total, hits)
        assert self._native_hits(query, size, track_total_hits=False, **options) == (None, hits)
        assert self.native.count(query) == total

    def check_closely(self, query: Json, size: int) -> None:
        """For queries that an engine may regroup, which moves a score's last bits: the same
        matches with nearly the same scores, and a top that is exactly the head of them all."""
        total, hits = self.reference.search(query, 10_000)
        native_total, native_hits = self._native_hits(query, 10_000)
        assert native_total == self.native.count(query) == total
        assert dict(native_hits) == pytest.approx(dict(hits), rel=1e-6)
        assert native_hits == sorted(native_hits, key=lambda hit: -hit[1])
        assert self._native_hits(query, size, track_total_hits=False)[1] == native_hits[:size]
