"""One durable write at a time, beside a SQLite commit."""

import json
import sqlite3
import statistics
from contextlib import closing
from typing import Any

import shoal
from bench.engines.native import MAPPINGS
from bench.meters import each_timed
from bench.report import ratio, table
from bench.run import Run

WRITES = 5000
TURN = 100


def _summary(times: list[float]) -> list[float]:
    slow = sorted(times)[len(times) * 99 // 100]
    return [1e6 * seconds for seconds in (statistics.median(times), statistics.fmean(times), slow)]


def measure(run: Run) -> None:
    documents = list(run.documents("en", WRITES))
    with (
        run.scratch() as folder,
        shoal.open(folder / "shoal") as db,
        closing(sqlite3.connect(folder / "sqlite.db", isolation_level=None)) as sql,
    ):
        index = db.create_index("en", mappings=MAPPINGS)
        sql.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "CREATE TABLE documents (id INTEGER PRIMARY KEY, source TEXT)"
        )

        def insert(document: dict[str, Any]) -> None:
            sql.execute(
                "REPLACE INTO documents VALUES (?, ?)", (document["id"], json.dumps(document))
            )

        ours, theirs = [], []
        for at in range(0, len(documents), TURN):
            ours += each_timed(
                lambda document: index.put(document, id=document["id"]), documents[at : at + TURN]
            )
            theirs += each_timed(insert, documents[at : at + TURN])

    rows = zip(["median", "mean", "99th percentile"], _summary(ours), _summary(theirs), strict=True)
    table(
        f"A durable put, µs, over {len(documents):,} documents",
        ["", "shoal", "SQLite", "shoal / SQLite"],
        ([label, a, b, ratio(a / b)] for label, a, b in rows),
    )
