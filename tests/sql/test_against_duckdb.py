"""Seeded statements give the rows that DuckDB gives. SHOAL_SQL_SEEDS sets how many seeds run."""

import os
import random
from datetime import UTC, date, datetime

import duckdb
import pytest

import shoal
from tests.sql import generate


@pytest.fixture(scope="module")
def both():
    """Two indices of several shards and segments, with deletions. The older lacks a field."""
    rng, peer = random.Random(0), duckdb.connect(config={"threads": 1})
    peer.execute(generate.DUCKDB_SETUP)
    columns = ", ".join(f"{name} {type}" for name, (_, type) in generate.COLUMNS.items())
    peer.execute(f"CREATE TABLE src ({columns})")
    with peer, shoal.open() as db:
        for number, lacking in enumerate(["late", None]):
            properties = {k: v for k, v in generate.PROPERTIES.items() if k != lacking}
            index = db.create_index(
                f"part-{number}",
                mappings={"properties": properties},
                settings={"number_of_shards": 2 + number},
                aliases={"src": {}},
            )
            rows = [generate.row(rng, 100 * number + id) for id in range(70)]
            rows = [{k: v for k, v in row.items() if k != lacking} for row in rows]
            for batch in (rows[:40], rows[40:]):
                index.bulk(batch, id_field="id")
                index.refresh()
            for row in rows[::10]:
                index.delete(str(row["id"]))
            index.refresh()
            del rows[::10]
            peer.executemany(
                f"INSERT INTO src VALUES ({', '.join('?' * len(generate.COLUMNS))})",
                [[row.get(name) for name in generate.COLUMNS] for row in rows],
            )
        yield db, peer


def comparable(value):
    if isinstance(value, date):
        value = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return value.replace(tzinfo=UTC)
    return pytest.approx(value, rel=1e-9, abs=1e-6) if isinstance(value, float) else value


def paged(db, text, values, size):
    params = [
        {"type": "datetime", "value": value.isoformat()} if isinstance(value, datetime) else value
        for value in values
    ]
    page = db.request("POST", "/_sql", {"query": text, "params": params, "fetch_size": size})
    dated = [column["type"] in ("date", "datetime") for column in page["columns"]]
    while True:
        assert len(page["rows"]) == size if "cursor" in page else len(page["rows"]) <= size
        for row in page["rows"]:
            pairs = zip(row, dated, strict=True)
            yield [
                datetime.fromisoformat(value) if value and is_date else value
                for value, is_date in pairs
            ]
        if "cursor" not in page:
            return
        page = db.request("POST", "/_sql", {"cursor": page["cursor"]})


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHOAL_SQL_SEEDS", "8"))))
def test_statements_agree(both, seed):
    (db, peer), rng, compared = both, random.Random(seed), 0
    statements = generate.Statements(rng)
    for _ in range(40):
        ours, values, theirs = statements.render(statements.select())
        expected = [list(map(comparable, row)) for row in peer.execute(theirs).fetchall()]
        if rng.random() < 0.3:
            found = list(paged(db, ours, values, rng.choice([7, 20, 126])))
        else:
            found = db.sql(ours, values).rows
        assert found == expected, (ours, values)
        compared += len(expected)
    assert compared > 100
