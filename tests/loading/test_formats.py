import gzip
import io
import json
import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shoal
from shoal._readers import source
from tests.loading.looking import sources, types

BOOKS = [{"id": n, "title": f'沙丘 "]}} {n}', "tags": [{"n": n}]} for n in range(3)]
LINES = "".join(json.dumps(book, ensure_ascii=False) + "\n" for book in BOOKS)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 50)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("books.json", json.dumps(BOOKS), {}),
        ("books.json", "\ufeff" + json.dumps(BOOKS, indent=2).replace("\n", "\r\n"), {}),
        ("books.json", "\n".join(json.dumps(book, indent=1) for book in BOOKS), {}),
        ("books.json", LINES, {}),
        ("books.jsonl", LINES.replace("\n", "\r"), {}),
        ("books.jsonl.gz", gzip.compress(LINES.encode()), {}),
        ("books", LINES.encode("gb18030"), {"encoding": "gb18030"}),
        ("books.csv", LINES, {"format": "jsonl"}),
    ],
    ids=range(8),
)
def test_json_in_any_shape(db, saved, name, content, options):
    assert db["books"].load(saved(name, content), id_field="id", **options).loaded == 3
    assert sources(db["books"]) == BOOKS


def test_an_array_reports_lines_and_a_cut_end(db, saved):
    refusals = []
    with pytest.raises(shoal.BadRequest, match=r"t\.json:5: .*ends too early"):
        db["t"].load(saved("t.json", '[\n{"n": 1},\n7,\n{"n": 2},\n{"n"'), on_error=refusals.append)
    db["t"].refresh()
    assert ([it.line for it in refusals], sources(db["t"])) == ([3], [{"n": 1}, {"n": 2}])


def test_bulk_actions(db, saved):
    lines = [
        *[{"index": {"_id": "1"}}, {"n": 1}, {"index": {"_id": "2"}}, {"delete": {}}],
        *[{"delete": {"_id": "2"}}, {"update": {"_id": "1"}}, {"doc": {"m": 2}}],
        *[{"create": {"_id": "1"}}, {"n": 3}, {"index": {"_index": "other"}}, {"n": 4}],
    ]
    refusals, path = [], saved("t.ndjson", "\n".join(map(json.dumps, lines)))
    assert db["t"].load(path, on_error=refusals.append) == shoal.BulkResult(5, 1)
    assert (sources(db["t"]), sources(db["other"])) == ([{"n": 1, "m": 2}], [{"n": 4}])
    assert (refusals[0].line, refusals[0].document) == (8, '{"create": {"_id": "1"}}\n{"n": 3}')

    with pytest.raises(shoal.BadRequest, match=r"t\.ndjson:3: .*action"):
        db["t"].load(saved("t.ndjson", '{"index": {}}\n{}\n{"n": 1}\n'))
    with pytest.raises(shoal.BadRequest, match="--id-field"):
        db["t"].load(path, id_field="n")


def test_parquet(db, tmp_path):
    columns = {
        "id": ["007", "008"],
        "price": [Decimal("1.50"), None],
        "ratio": [float("nan"), 0.5],
        "day": [date(2025, 3, 4), None],
        "at": pa.array([1_500_000_001, 0], pa.timestamp("ns", "UTC")),
        "tags": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=1)
    assert db["t"].load(tmp_path / "t.parquet", id_field="id").loaded == 2
    assert db["t"].get("007").source == {
        "id": "007",
        "price": 1.5,
        "ratio": None,
        "day": "2025-03-04",
        "at": "1970-01-01T00:00:01.500000Z",
        "tags": {"a": 1},
    }
    assert types(db, "t").items() >= {"ratio": "double", "at": "date", "id": "text"}.items()


def test_a_missing_extra_names_its_command(db, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(shoal.BadRequest, match=r"pip install 'shoal\[parquet\]'"):
        db["t"].load(saved("t.parquet", "PAR1"))


def test_a_line_in_another_encoding_names_the_option(db, saved):
    with pytest.raises(shoal.BulkError, match=r"t\.jsonl:1: .*--encoding") as caught:
        db["t"].load(saved("t.jsonl", LINES.encode("gb18030")), mappings={"dynamic": False})
    assert caught.value.loaded == 0


@pytest.mark.parametrize(
    ("name", "content", "options", "named"),
    [
        ("t.jsonl.gz", gzip.compress(LINES.encode())[:-9], {}, "cannot read"),
        ("t.parquet", "PAR1", {}, "cannot read"),
        ("t.jsonl", LINES, {"encoding": "rot13"}, "rot13"),
        ("t.jsonl", LINES, {"encoding": "ascii"}, "--encoding"),
        ("t.jsonl", LINES, {"delimiter": ";"}, "--delimiter"),
        ("t.jsonl", LINES, {"format": "xml"}, "xml"),
        ("t.csv", "a,b\n1,2", {"delimiter": "；"}, "delimiter"),
        ("t.csv", "a,b\n1,2", {"id_field": "c"}, r"no column \[c\]"),
        ("t.csv", "a,a\n1,2", {}, r"called \[a\]"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(db, saved, name, content, options, named):
    with pytest.raises(shoal.BadRequest, match=named):
        db["t"].load(saved(name, content), **options)
    assert db.shards() == []


def test_a_text_file_object_is_refused(db):
    with pytest.raises(shoal.BadRequest, match="binary"):
        db["t"].load(io.StringIO(LINES))
