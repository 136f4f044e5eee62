"""SQL on the events beside DuckDB's own table, both in this process and on every core."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

import shoal
from bench.analytics import EVENT_FIELDS
from bench.meters import each_timed
from bench.run import Run
from bench.search import compare

REPEATS = 5
_DUCKDB_TYPES = {
    "long": "BIGINT",
    "integer": "INTEGER",
    "keyword": "VARCHAR",
    "double": "DOUBLE",
    "date": "TIMESTAMP",
}

Rows = Sequence[Sequence[Any]]


def statements(heavy_user: int, usual_user: int) -> dict[str, str]:
    return {
        "one user": "SELECT type, COUNT(*), SUM(amount), MAX(inserttime) FROM events "
        f"WHERE user_id = {usual_user} GROUP BY type",
        "a keyword": "SELECT COUNT(*), AVG(amount) FROM events WHERE type = 'pay'",
        "few groups": "SELECT type, COUNT(*), SUM(amount) FROM events GROUP BY type",
        "many groups": "SELECT user_id, COUNT(*), SUM(amount) FROM events GROUP BY user_id",
        "many groups, by two keys": "SELECT phone, type, MAX(amount) FROM events "
        "WHERE age < 25 GROUP BY phone, type",
        "top groups": "SELECT user_id, SUM(amount) AS total FROM events GROUP BY user_id "
        "ORDER BY total DESC LIMIT 10",
        "groups that pass a test": "SELECT phone, SUM(amount) / COUNT(*) FROM events "
        "GROUP BY phone HAVING COUNT(*) > 100",
        "exact distinct": "SELECT COUNT(DISTINCT user_id) FROM events",
        "exact distinct, by group": "SELECT type, COUNT(DISTINCT phone) FROM events GROUP BY type",
        "many rows": "SELECT event_id, type, amount, inserttime FROM events "
        f"WHERE user_id = {heavy_user}",
        "many rows, sorted": "SELECT event_id, phone, amount * 2 FROM events WHERE type = 'pay' "
        "ORDER BY amount DESC, event_id LIMIT 20000",
    }


def _load(run: Run, folder: Path) -> None:
    with shoal.open(folder) as db:
        mappings = {"dynamic": False, "properties": EVENT_FIELDS}
        db.create_index("events", mappings=mappings).load(run.corpus("events"))


def _duckdb(run: Run) -> duckdb.DuckDBPyConnection:
    columns = {name: _DUCKDB_TYPES[field["type"]] for name, field in EVENT_FIELDS.items()}
    connection = duckdb.connect()
    connection.execute(
        f"CREATE TABLE events AS FROM read_json(?, columns = {columns})",
        [str(run.corpus("events"))],
    )
    return connection


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-11)
    return bool((ours.replace(tzinfo=None) if hasattr(ours, "tzinfo") else ours) == theirs)


def _agree(ours: Rows, theirs: Rows) -> bool:
    """Each statement's first two columns tell its rows apart."""
    ours, theirs = (sorted(rows, key=lambda row: tuple(row[:2])) for rows in (ours, theirs))
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(all(map(_same, *pair)) for pair in pairs)


def _times(ask: Callable[[str], Rows], texts: dict[str, str], kind: str) -> list[float]:
    return each_timed(ask, REPEATS * [texts[kind]])


def measure(run: Run) -> None:
    users = Counter(event["user_id"] for event in run.documents("events")).most_common(100)
    texts = statements(users[0][0], users[-1][0])
    with shoal.open(run.kept("shoal-sql", partial(_load, run))) as db, _duckdb(run) as peer:
        # shoal keeps the plans of its statements, so DuckDB is given prepared ones.
        prepared = {text: f"statement{number}" for number, text in enumerate(texts.values())}
        for text, name in prepared.items():
            peer.execute(f"PREPARE {name} AS {text}")
        engines: dict[str, Callable[[str], Rows]] = {
            "shoal": lambda text: db.sql(text).rows,
            "DuckDB": lambda text: peer.execute(f"EXECUTE {prepared[text]}").fetchall(),
        }
        for kind, text in texts.items():
            if not _agree(*(ask(text) for ask in engines.values())):
                sys.exit(f"{kind}: shoal and DuckDB give different rows")
        timers = {name: partial(_times, ask, texts) for name, ask in engines.items()}
        compare("SQL", timers, list(texts), run.rounds)
    print("All rows agree.\n")
