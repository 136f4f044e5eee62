"""shoal, through its public API."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import shoal

MAPPINGS = {"dynamic": False, "properties": {"text": {"type": "text"}}}


def query(kind: str, text: str) -> dict[str, Any]:
    if kind == "and":
        return {"match": {"text": {"query": text, "operator": "and"}}}
    return {"match_phrase" if kind == "phrase" else "match": {"text": text}}


def index_command(corpus: Path, folder: Path, merge: bool) -> list[str | Path]:
    return [sys.executable, "-m", __spec__.name, corpus, folder, str(merge)]


def _index(corpus: str, folder: str, merge: str) -> None:
    with shoal.open(folder) as db:
        start = time.perf_counter()
        index = db.create_index("en", mappings=MAPPINGS)
        index.load(corpus, id_field="id")
        print(time.perf_counter() - start)
        if merge == "True":
            index.force_merge(max_num_segments=1)


def update(corpus: Path, folder: Path) -> None:
    with shoal.open(folder) as db:
        db["en"].load(corpus, id_field="id")


class Searcher:
    def __init__(self, db: shoal.Database, name: str, queries: dict[str, list[str]]) -> None:
        self._db = db
        self._index = db[name]
        self._queries = {kind: [query(kind, text) for text in queries[kind]] for kind in queries}

    def times(self, kind: str, k: int, count: bool) -> list[float]:
        times = []
        for asked in self._queries[kind]:
            start = time.perf_counter()
            if k:
                found = self._index.search(asked, size=k, source=False, track_total_hits=count)
                _ = [(hit.id, hit.score) for hit in found.hits]
            else:
                self._index.count(asked)
            times.append(time.perf_counter() - start)
        return times

    def state(self) -> tuple[int, int]:
        """How many segments there are, and how many deleted documents in them."""
        stats = self._db.request("GET", f"/{self._index.name}/_stats")["_all"]["primaries"]
        return stats["segments"]["count"], stats["docs"]["deleted"]

    def answers(self, kind: str) -> list[tuple[int, list[float]]]:
        """Each query's count and ten best scores."""
        results = (self._index.search(asked, source=False) for asked in self._queries[kind])
        return [(found.total, [hit.score for hit in found.hits]) for found in results]


@contextmanager
def searcher(folder: Path, queries: dict[str, list[str]]) -> Iterator[Searcher]:
    with shoal.open(folder) as db:
        yield Searcher(db, "en", queries)


if __name__ == "__main__":
    _index(*sys.argv[1:])
