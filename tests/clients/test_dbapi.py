"""elasticsearch-dbapi and SQLAlchemy. They need version 7 of the client: see `ci/dbapi.sh`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import shoal

PACKAGES = Path(sys.prefix, "dbapi")
PROGRAM = """
import json, sys
import sqlalchemy as sa
from es.elastic.api import connect

port, found = int(sys.argv[1]), {}
cursor = connect("127.0.0.1", port, fetch_size=4).cursor()
cursor.execute("SELECT n, at FROM events WHERE type = %(type)s ORDER BY n", {"type": "o'k"})
found["paged"] = [[n, at.day] for n, at in cursor]

engine = sa.create_engine(f"elasticsearch+http://127.0.0.1:{port}/")
found["names"] = sa.inspect(engine).get_table_names() + sa.inspect(engine).get_view_names()
events = sa.Table("events", sa.MetaData(), autoload_with=engine)
found["columns"] = [column.name for column in events.columns]
total = sa.func.sum(events.c.n).label("total")
query = sa.select(events.c.type, total, sa.func.count()).where(events.c.n > 2)
with engine.connect() as connection:
    rows = connection.execute(query.group_by(events.c.type).order_by(total.desc()).limit(5))
    found["groups"] = [list(row) for row in rows]
print(json.dumps(found))
"""


@pytest.mark.skipif(not PACKAGES.exists(), reason="run ci/dbapi.sh first")
def test_queries_paging_and_reflection(shoal_server):
    with shoal.connect(shoal_server) as db:
        events = db.create_index("events", aliases={"recent": {}})
        events.bulk(
            {"n": n, "type": "o'k" if n < 10 else "late", "at": f"2025-01-{n:02}", "tags": [1, 2]}
            for n in range(1, 13)
        )
        events.refresh()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, str(urlsplit(shoal_server).port)],
        env=os.environ | {"PYTHONPATH": str(PACKAGES)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "paged": [[n, n] for n in range(1, 10)],
        "names": ["events", "recent"],
        "columns": ["at", "n", "type", "type.keyword"],
        "groups": [["o'k", 42, 7], ["late", 33, 3]],
    }
