"""The other things that a Python programmer would pick: bm25s and SQLite FTS5."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import bm25s
import msgspec

import shoal
from bench.engines import native
from bench.meters import each_timed
from bench.report import progress, ratio, table
from bench.run import Run
from bench.search import Timer, compare

Queries = dict[str, list[str]]

# FTS5 scores every match, and so takes about a second on a query with a very common word.
QUERIES_PER_KIND = 40


def _bm25s(corpus: Path, queries: Queries) -> Timer:
    with corpus.open("rb") as lines:
        texts = [msgspec.json.decode(line)["text"] for line in lines]
    tokens = bm25s.tokenize(texts, token_pattern=r"\w+", stopwords=None, show_progress=False)
    index = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    index.index(tokens, show_progress=False)

    def search(text: str) -> object:
        return index.retrieve([text.split()], k=10, show_progress=False)

    return lambda kind: each_timed(search, queries[kind])


def _fts5(db: sqlite3.Connection, corpus: Path, queries: Queries) -> Timer:
    db.execute("PRAGMA cache_size = -512000")
    db.execute("PRAGMA mmap_size = 2000000000")
    db.execute("CREATE VIRTUAL TABLE en USING fts5(text, source UNINDEXED)")
    db.execute("INSERT INTO en(en, rank) VALUES ('hashsize', 256000000)")
    with db, corpus.open("rb") as lines:
        rows = (
            (document["id"], document["text"], line)
            for line in lines
            if (document := msgspec.json.decode(line))
        )
        db.executemany("INSERT INTO en(rowid, text, source) VALUES (?, ?, ?)", rows)

    def search(expression: str) -> object:
        best = "SELECT rowid, bm25(en) AS score FROM en WHERE en MATCH ? ORDER BY score LIMIT 10"
        return db.execute(best, [expression]).fetchall()

    def expression(kind: str, text: str) -> str:
        operator = {"phrase": " + ", "and": " AND "}.get(kind, " OR ")
        return operator.join(f'"{word}"' for word in text.split())

    return lambda kind: each_timed(search, [expression(kind, text) for text in queries[kind]])


def measure(run: Run) -> None:
    corpus = run.corpus("en")
    queries = {kind: texts[:QUERIES_PER_KIND] for kind, texts in run.queries().items()}
    seconds: dict[str, float] = {}

    def built(name: str, build: Callable[[], Timer]) -> Timer:
        progress(f"indexing with {name}")
        start = time.perf_counter()
        timer = build()
        seconds[name] = time.perf_counter() - start
        return timer

    with (
        run.scratch() as folder,
        shoal.open(folder / "shoal") as db,
        closing(sqlite3.connect(folder / "fts5.db")) as sqlite,
    ):

        def load() -> Timer:
            db.create_index("en", mappings=native.MAPPINGS).load(corpus, id_field="id")
            return partial(native.Searcher(db, "en", queries).times, k=10, count=False)

        ours = built("shoal", load)
        db["en"].force_merge(max_num_segments=1)
        db["en"].refresh()
        peers = {
            "bm25s": (built("bm25s", partial(_bm25s, corpus, queries)), ["term", "or", "or_long"]),
            "SQLite FTS5": (built("SQLite FTS5", partial(_fts5, sqlite, corpus, queries)), queries),
        }
        with sqlite:
            sqlite.execute("INSERT INTO en(en) VALUES ('optimize')")
        for name, (theirs, kinds) in peers.items():
            theirs("term")  # Numba compiles on the first call.
            compare(f"Top 10 beside {name}", {"shoal": ours, name: theirs}, list(kinds), run.rounds)
    table(
        "Indexing the English corpus",
        ["", "Seconds", "Beside shoal"],
        ([name, taken, ratio(taken / seconds["shoal"])] for name, taken in seconds.items()),
    )
