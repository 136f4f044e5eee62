import json
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shoal
from shoal._loading.readers import parquet
from tests.loading.looking import sources

ID = 1234567890123456789
KEY = uuid.UUID(int=1)
LAST_SECOND = 253402300799


@pytest.fixture
def written(tmp_path):
    def write(columns, name="t.parquet", **options):
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return write


def field_types(db, name="t"):
    fields = db.request("GET", f"/{name}/_field_caps?fields=*")["fields"]
    return {field: next(iter(kinds)) for field, kinds in fields.items()}


def decimals(texts, kind):
    return pa.array([Decimal(text) for text in texts], kind)


COLUMNS = {
    "int8": (pa.array([-1, 2], pa.int8()), "long", [-1, 2]),
    "uint64": (pa.array([1, 2**64 - 1], pa.uint64()), "unsigned_long", [1, 2**64 - 1]),
    "float16": (pa.array(np.array([1, 0.1], "f2")), "double", [1, 0.1]),
    "float32": (pa.array([1, 19.99], pa.float32()), "double", [1, 19.99]),
    "float64": (pa.array([16777217.0, 48.85661234]), "double", [16777217, 48.85661234]),
    "money": (decimals(["1", "1234567.89"], pa.decimal64(12, 2)), "double", [1, 1234567.89]),
    "wide money": (decimals(["1", "0.25"], pa.decimal128(38, 18)), "double", [1, 0.25]),
    "small ids": (decimals([1, 2], pa.decimal32(5, 0)), "long", [1, 2]),
    "ids": (decimals([ID, ID + 1], pa.decimal128(38, 0)), "long", [ID, ID + 1]),
    "scaled ids": (decimals([ID, ID + 1], pa.decimal128(38, 10)), "long", [ID, ID + 1]),
    "unsigned ids": (
        decimals([1, 2**63 + 1], pa.decimal128(20, 0)),
        "unsigned_long",
        [1, 2**63 + 1],
    ),
    "huge ids": (decimals([1, 10**50 + 1], pa.decimal256(76, 2)), "big_integer", [1, 10**50 + 1]),
    "boolean": (pa.array([False, True]), "boolean", [False, True]),
    "string": (pa.array(["2024-01", "none"], pa.large_string()), "text", ["2024-01", "none"]),
    "dictionary": (pa.array(["2024-01", "none"]).dictionary_encode(), "text", ["2024-01", "none"]),
    "json": (pa.array(["1", '"a"'], pa.json_()), "text", ["1", '"a"']),
    "uuid": (
        pa.array([bytes(16), KEY.bytes], pa.uuid()),
        "keyword",
        [str(uuid.UUID(int=0)), str(KEY)],
    ),
    "binary": (pa.array([b"a", b"\xff"], pa.binary(1)), "binary", ["YQ==", "/w=="]),
    "date": (pa.array([date.min, date.max]), "date", ["0001-01-01", "9999-12-31"]),
    "naive": (
        pa.array([-1, 1500], pa.timestamp("ms")),
        "date",
        ["1969-12-31T23:59:59.999000", "1970-01-01T00:00:01.500000"],
    ),
    "zoned": (
        pa.array([0, LAST_SECOND], pa.timestamp("s", "Asia/Shanghai")),
        "date",
        ["1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z"],
    ),
    "nanoseconds": (
        pa.array([0, 1_500_000_001], pa.timestamp("ns", "UTC")),
        "date",
        ["1970-01-01T00:00:00Z", "1970-01-01T00:00:01.500000001Z"],
    ),
    "time32": (pa.array([0, 36_000], pa.time32("s")), "keyword", ["00:00:00", "10:00:00"]),
    "time64": (
        pa.array([1000, 1], pa.time64("ns")),
        "keyword",
        ["00:00:00.000001", "00:00:00.000000001"],
    ),
    "duration": (pa.array([9000, 100_500], pa.duration("ms")), "double", [9, 100.5]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_the_schema_decides_at_every_depth(db, written, monkeypatch, name):
    monkeypatch.setattr(parquet, "_MOST_ROWS", 1)
    array, kind, expected = COLUMNS[name]
    array, offsets = array.take([0, 1, None]), [0, 1, 2, 3]
    structs = pa.StructArray.from_arrays([array], ["x"])
    columns = {
        "top": array,
        "struct": structs,
        "list": pa.LargeListArray.from_arrays(offsets, array),
        "structs": pa.ListArray.from_arrays(offsets, structs),
        "map": pa.MapArray.from_arrays(offsets, ["x"] * 3, array),
    }
    db["t"].load(written(columns))
    assert sources(db["t"]) == [
        {"top": x, "struct": {"x": x}, "list": [x], "structs": [{"x": x}], "map": {"x": x}}
        for x in [*expected, None]
    ]
    for field in ("top", "struct.x", "list", "structs.x", "map.x"):
        assert field_types(db)[field] == kind
        if kind != "binary":
            query = {"match_phrase" if kind == "text" else "term": {field: expected[1]}}
            assert db["t"].count(query) == 1, query


def test_nulls_and_empty_containers(db, written):
    columns = {
        "nothing": pa.nulls(3),
        "struct": [None, {"x": None}, {"x": 1}],
        "lists": [None, [[], None, [1]], []],
        "pair": pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.int8(), 2)),
        "map": pa.array([None, [], [(7, "a")]], pa.map_(pa.int8(), pa.string())),
    }
    db["t"].load(written(columns))
    assert sources(db["t"]) == [
        {"nothing": None, "struct": None, "lists": None, "pair": [1, 2], "map": None},
        {
            "nothing": None,
            "struct": {"x": None},
            "lists": [[], None, [1]],
            "pair": [3, None],
            "map": {},
        },
        {"nothing": None, "struct": {"x": 1}, "lists": [], "pair": [5, 6], "map": {"7": "a"}},
    ]


def test_int96_reaches_the_first_and_the_last_year(db, written):
    moments = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    db["t"].load(written({"at": moments}, use_deprecated_int96_timestamps=True))
    rows = db.sql("SELECT at FROM t ORDER BY at").rows
    assert rows == [[moment.replace(tzinfo=UTC)] for moment in moments]


@pytest.mark.parametrize(
    ("array", "named"),
    [
        (pa.array([0, 2**63 - 1], pa.timestamp("us")), "outside the years"),
        (pa.array([[0], [-(2**31) + 1]], pa.list_(pa.date32())), "outside the years"),
        (pa.array([1.5, float("inf")], pa.float32()), "not a finite number"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([[("a", 1)], [("a", 1)] * 2], pa.map_(pa.string(), pa.int8())), "a key twice"),
    ],
)
def test_a_value_that_cannot_be_held_refuses_only_its_row(db, written, array, named):
    refusals, path = [], written({"n": [1, 2, 3], "x": array.take([0, 1, 0])})
    db["t"].load(path, on_error=refusals.append)
    [refusal] = refusals
    assert "in [x]" in refusal.error.reason and named in refusal.error.reason
    assert (refusal.line, json.loads(refusal.document)["n"]) == (2, 2)
    assert [source["n"] for source in sources(db["t"])] == [1, 3]


def test_a_column_gives_the_ids(db, written):
    db["t"].load(written({"_id": ["a", "b"], "n": [1, 2]}))
    assert db["t"].get("b").source == {"n": 2}


def test_a_mapping_wins_at_every_depth(db, written):
    properties = {
        "n": {"type": "integer"},
        "place": {"type": "geo_point"},
        "lines": {"type": "nested"},
        "raw": {"enabled": False},
    }
    templates = [{"points": {"match": "spot", "mapping": {"type": "geo_point"}}}]
    points = [{"lat": 1.5, "lon": 2.5}] * 2
    columns = {"n": [1.0, 1.5], "place": points, "spot": points, "raw": points}
    path = written(columns | {"lines": [[{"month": "2024-01"}]] * 2})
    with pytest.raises(shoal.BulkError, match=r"2: in \[n\], \[1.5\] is not a whole number"):
        db["t"].load(path, mappings={"properties": properties, "dynamic_templates": templates})
    expected = {"place": "geo_point", "spot": "geo_point", "lines": "nested", "lines.month": "text"}
    assert field_types(db).items() >= expected.items()
    assert db["t"].count() == 1 and "raw.lat" not in field_types(db)


def test_a_later_fraction_widens_a_column_of_integers(db, written):
    db["t"].load(written({"n": [10], "s": [{"n": 10}]}))
    db["t"].load(written({"n": [0.5]}))
    db["t"].put({"s": {"n": 0.25}}, refresh=True)
    assert db.sql("SELECT SUM(n), SUM(s.n) FROM t").rows == [[10.5, 10.25]]


def test_columns_that_clash_are_named(db, written):
    with pytest.raises(shoal.BadRequest, match=r"\[a\] and \[a.b\] clash"):
        db["t"].load(written({"a": [1], "a.b": [2]}))
    twice = pa.Table.from_arrays([[1], [2]], ["a", "a"])
    with pytest.raises(shoal.BadRequest, match=r"2 columns are called \[a\]"):
        db["t"].load(written(twice))


def test_a_missing_extra_names_its_command(db, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(shoal.BadRequest, match=r"pip install 'shoal\[parquet\]'"):
        db["t"].load(saved("t.parquet", "PAR1"))
