"""A heavy user's features over 12 monthly indices: by SQL, and by fetching the rows into Python."""

import math
import sys
from collections import Counter
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import shoal
from bench.meters import each_timed, typical
from bench.report import progress, ratio, table
from bench.run import Run
from examples.features import BY_USER, TEMPLATE, write

RANKS = [1, 3, 10, 100]
REPEATS = 5


def by_sql(db: shoal.Database, user: int) -> list[Any]:
    return db.sql(BY_USER, [user]).rows[0]


def from_sources(db: shoal.Database, user: int) -> list[Any]:
    hits = db["events-*"].scan({"term": {"user_id": user}}, size=10_000)
    return _features(
        [(hit.source["type"], hit.source["amount"], hit.source["inserttime"]) for hit in hits]
    )


def from_columns(db: shoal.Database, user: int) -> list[Any]:
    """Reads no stored document."""
    fields = ["type", "amount", "inserttime"]
    query = {"term": {"user_id": user}}
    hits = db["events-*"].scan(query, size=10_000, source=False, docvalue_fields=fields)
    return _features(
        [
            (hit.fields["type"][0], hit.fields["amount"][0], hit.fields["inserttime"][0])
            for hit in hits
        ]
    )


def _features(rows: list[tuple[str, float, str]]) -> list[Any]:
    types, amounts, times = zip(*rows, strict=True)
    paid = sum(amount for type, amount, _ in rows if type == "pay")
    return [len(rows), paid, max(amounts), len(set(types)), datetime.fromisoformat(max(times))]


def measure(run: Run) -> None:
    def build(folder: Path) -> None:
        with shoal.open(folder) as db:
            db.request("PUT", "/_index_template/events", TEMPLATE)
            write(db, run.documents("events"))
            db["events-*"].force_merge(max_num_segments=1)

    users = Counter(event["user_id"] for event in run.documents("events")).most_common(RANKS[-1])
    ways, rows = (by_sql, from_sources, from_columns), []
    with shoal.open(run.kept("shoal-monthly-events", build)) as db:
        for rank in (candidate for candidate in RANKS if candidate <= len(users)):
            progress(f"the user of rank {rank}")
            user = users[rank - 1][0]
            ours, *others = (way(db, user) for way in ways)
            if any(
                other[:1] + other[2:] != ours[:1] + ours[2:] or not math.isclose(other[1], ours[1])
                for other in others
            ):
                sys.exit(f"for the user {user}, SQL gives {ours} and Python {others}")
            sql, *fetched = (
                1e3
                * typical(
                    [each_timed(partial(way, db), [user]) for _ in range(REPEATS * run.rounds)]
                )
                for way in ways
            )
            rows.append([rank, ours[0], sql, *fetched, ratio(min(fetched) / sql)])
        events, indices = db["events-*"].count(), len(db.sql("SHOW TABLES"))
    table(
        f"A user's features from {events:,} events in {indices} indices of 9 shards, ms",
        ["Rank", "Events", "SQL", "Fetching sources", "Fetching columns", "Best fetch / SQL"],
        rows,
    )
