"""Python's, NumPy's and pandas's values, wherever they go in."""

import array
import collections
import dataclasses
import enum
import math
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import shoal


@dataclasses.dataclass
class Line:
    price: object
    extra: object = None


class Size(enum.Enum):
    SMALL = Decimal("1.5")


RECORDS = np.array([(1, 19.99, "2025-03-14")], [("n", "u1"), ("x", "f4"), ("on", "M8[ns]")])
RECORD = {"n": 1, "x": 19.99, "on": "2025-03-14T00:00:00"}
WRITTEN = [
    (Decimal("9.99"), 9.99),
    (Decimal("12345678901234567890123"), 12345678901234567890123),
    (2**70 + 1, 2**70 + 1),
    (Fraction(1, 4), 0.25),
    (Size.SMALL, 1.5),
    (timedelta(days=-1, seconds=1.5), -86398.5),
    (Line(Decimal("0.10"), {pd.NaT}), {"price": 0.1, "extra": [None]}),
    (Line(np.float32(0.1), timedelta(1)), {"price": 0.1, "extra": 86400}),
    (collections.OrderedDict(a=Decimal("NaN")), {"a": None}),
    ({np.str_("a"): 1, np.int64(2): 2}, {"a": 1, "2": 2}),
    *[(missing, None) for missing in (math.nan, Decimal("NaN"), Decimal("sNaN"), pd.NA, pd.NaT)],
    *[(kind("NaT"), None) for kind in (np.datetime64, np.timedelta64)],
    *[(kind("nan"), None) for kind in (np.float16, np.float32, np.float64, np.longdouble)],
    (np.ma.masked, None),
    (np.uint64(2**64 - 1), 2**64 - 1),
    (np.int8(-3), -3),
    (np.bool_(True), True),
    (np.str_("é"), "é"),
    (np.bytes_(b"a"), "YQ=="),
    *[(kind(0.1), 0.1) for kind in (np.float16, np.float32, np.float64, np.longdouble)],
    *[(np.array([[0.1], [np.nan]], kind), [[0.1], [None]]) for kind in ("f2", "f4", ">f4", "g")],
    (np.array(19.99, "f4"), 19.99),
    (np.zeros((2, 0), "f4"), [[], []]),
    (array.array("f", [19.99]), [19.99]),
    (np.ma.array([19.99, 1], "f4", mask=[False, True]), [19.99, None]),
    (np.ma.array([1, 2]), [1, 2]),
    (np.array([Decimal("1.5"), pd.NA], object), [1.5, None]),
    (RECORDS, [RECORD]),
    (RECORDS[0], RECORD),
    (np.ma.array(RECORDS, mask=[(False, True, False)]), [RECORD | {"x": None}]),
    *[(np.datetime64("1970-01-01", unit), "1970-01-01") for unit in "YMWD"],
    *[
        (np.datetime64("2025-03-14T10", unit), "2025-03-14T10:00:00")
        for unit in ("h", "m", "s", "ms", "us", "ns")
    ],
    (np.datetime64("2025-03-14T10:00:00.25"), "2025-03-14T10:00:00.250000"),
    (np.datetime64(-1, "ns"), "1969-12-31T23:59:59.999999999"),
    (np.datetime64(10**12 + 1, "ps"), "1970-01-01T00:00:01"),
    (np.array(["2025-03-14", "NaT"], "M8[ns]"), ["2025-03-14T00:00:00", None]),
    *[(np.timedelta64(2, "m").astype(f"m8[{unit}]"), 120) for unit in ("m", "s", "10ms", "ns")],
    (pd.Timestamp("2025-03-14 10:00:00.000000001+08:00"), "2025-03-14T10:00:00.000000001+08:00"),
    (pd.Timedelta("1s 1ns"), 1.000000001),
    (pd.Series([2**62 + 1, None], dtype="Int64"), [2**62 + 1, None]),
    *[(pd.Series([19.99, None], dtype=kind), [19.99, None]) for kind in ("float32", "Float32")],
    (pd.to_datetime(["2025-03-14", None]), ["2025-03-14T00:00:00", None]),
    (pd.Categorical(["a", None]), ["a", None]),
]
REFUSED = [
    (math.inf, r"\[inf\] is not a finite"),
    (Decimal("-Infinity"), r"\[-inf\] is not a finite"),
    (np.array([1, np.inf], "f4"), r"\[inf\] is not a finite"),
    (Line(math.inf), r"\[inf\] is not a finite"),
    (np.datetime64("10000-01-01"), r"\[10000-01-01\] is outside the years"),
    (np.timedelta64(1, "M"), "no fixed number of seconds"),
    (np.complex64(1), "complex"),
    (np.array([1j]), "complex"),
    (Line(object()), "the type object"),
    (pd.Period("2025-03"), "the type Period"),
]


def test_every_way_to_write_gives_the_same_source(db):
    index = db.create_index("t", mappings={"dynamic": False})
    document = {str(n): given for n, (given, _) in enumerate(WRITTEN)}
    index.put(document, id="put")
    index.bulk([document | {"id": "bulk"}], id_field="id")
    index.update("upsert", {}, upsert=document)
    index.put({}, id="update")
    index.update("update", document)
    db.request("PUT", "/t/_doc/request", document)
    db.request("POST", "/t/_bulk", [{"index": {"_id": "lines"}}, document])
    for id in ("put", "bulk", "upsert", "update", "request", "lines"):
        source = index.get(id).source
        for n, (given, expected) in enumerate(WRITTEN):
            assert source[str(n)] == expected, (id, given)


def test_what_json_cannot_hold_is_refused_by_name(db):
    for value, named in REFUSED:
        with pytest.raises(shoal.BadRequest, match=rf"in \[(to|price)\], .*{named}"):
            db["t"].put({"to": value})
    with pytest.raises(shoal.BadRequest, match="finite"):
        db.request("PUT", "/t/_doc/1", {"to": math.inf})
    refusals = []
    documents = [{"to": value} for value, _ in REFUSED] + [{"to": 1}]
    assert db["t"].bulk(documents, on_error=refusals.append).loaded == 1
    assert [refusal.line for refusal in refusals] == [*range(1, len(documents))]


def test_a_document_is_left_as_it_was_and_may_not_hold_itself(local_db):
    document = {"a": [{"b": pd.NA}]}
    local_db["t"].put(document)
    assert document["a"][0]["b"] is pd.NA
    document["a"].append(document)
    with pytest.raises(shoal.BadRequest, match="holds itself"):
        local_db["t"].put(document)


@pytest.fixture
def sales(db):
    frame = pd.DataFrame(
        {
            "id": np.arange(3),
            "price": [Decimal("9.99"), Decimal("100.00"), Decimal("NaN")],
            "weight": np.array([19.99, 0.1, np.nan], "f4"),
            "at": np.array(["NaT", "2025-03-14T10", "2025-04-01"], "M8[ns]"),
            "took": pd.to_timedelta([9, 100, None], unit="s"),
            "stock": pd.array([None, 2, 3], "Int64"),
        }
    )
    rows = ({name: frame[name].array[row] for name in frame} for row in frame.index)
    db["sales"].bulk(rows, id_field="id", refresh=True)
    return db["sales"]


def test_values_compare_as_what_they_are(db, sales):
    statement = "SELECT MAX(price), MAX(took), MIN(at), SUM(stock), COUNT(weight) FROM sales"
    assert db.sql(statement).rows == [[100, 100, datetime(2025, 3, 14, 10, tzinfo=UTC), 5, 2]]


def test_queries_and_parameters_find_what_was_written(db, sales):
    for field, value, id in [
        ("price", Decimal("100.00"), 1),
        ("price", Decimal("9.990"), 0),
        ("weight", np.float32(19.99), 0),
        ("at", np.datetime64("2025-03-14T10", "ns"), 1),
        ("at", np.datetime64("2025-04"), 2),
        ("at", pd.Timestamp("2025-03-14 18:00:00.000000001+08:00"), 1),
        ("at", date(2025, 4, 1), 2),
        ("took", timedelta(seconds=9), 0),
        ("took", np.timedelta64(100 * 10**9, "ns"), 1),
        ("stock", Decimal(3), 2),
    ]:
        bounds = {"gte": value, "lte": value}
        for query in (
            {"term": {field: value}},
            {"terms": {field: [value]}},
            {"range": {field: bounds}},
        ):
            assert [hit.id for hit in sales.search(query).hits] == [str(id)], query
            assert db.request("POST", "/sales/_count", {"query": query})["count"] == 1
        assert db.sql(f"SELECT id FROM sales WHERE {field} = ?", [value]).rows == [[id]], value
    assert db.sql("SELECT ?, ?, ?", [pd.NA, pd.NaT, np.ma.masked]).rows == [[None] * 3]


def test_search_after_takes_them(sales):
    for field, value, id in [
        ("price", Decimal("9.99"), "1"),
        ("weight", np.float32(0.1), "0"),
        ("at", np.datetime64("2025-03-14T10", "ns"), "2"),
    ]:
        assert sales.search(sort=[field], search_after=[value]).hits[0].id == id


def test_only_an_infinity_on_its_own_side_is_no_limit(db, sales):
    query = {"range": {"price": {"gt": -math.inf, "lt": Decimal("Infinity")}}}
    assert sales.count(query) == db.request("POST", "/_count", {"query": query})["count"] == 2
    for bound in (math.inf, math.nan, pd.NaT, pd.NA):
        query = {"range": {"price": {"gt": bound}}}
        with pytest.raises(shoal.BadRequest, match=r"the bound \[gt\]"):
            sales.count(query)
        with pytest.raises(shoal.BadRequest, match=r"the bound \[gt\]"):
            db.request("POST", "/sales/_search", {"query": query})


def test_a_keyword_is_found_by_every_digit_of_a_number(db):
    index = db.create_index("t", mappings={"properties": {"key": {"type": "keyword"}}})
    keys = [Decimal("1.10"), Decimal("1.1"), 2**70, 2**70 + 1, Decimal(2**70 + 2)]
    index.bulk([{"key": key, "n": n} for n, key in enumerate(keys)], refresh=True)
    for n, key in enumerate(keys):
        for query in ({"term": {"key": key}}, {"terms": {"key": [key]}}, {"match": {"key": key}}):
            assert [hit.source["n"] for hit in index.search(query).hits] == [n], query
    for n in (2, 3, 4):
        assert db.sql("SELECT n FROM t WHERE key = ?", [keys[n]]).rows == [[n]]


def test_to_numpy_rounds_no_whole_number_beside_a_null(db):
    db["t"].bulk([{"id": 2**62 + 1, "n": 1}, {"other": 1}])
    arrays = db.sql("SELECT id, n FROM t ORDER BY id").to_numpy()
    assert (arrays["id"].tolist(), arrays["n"].dtype) == ([2**62 + 1, None], float)


def test_numpy_strings_and_flags_are_names_and_options(db):
    name, key = np.array(["t", "a"])
    db[name].put({"n": 1}, id=key, routing=key)
    found = db.request("GET", "/t/_doc/a", params={"routing": key, "_source": np.False_})
    assert found["found"] and "_source" not in found


def test_pandas_is_not_imported():
    program = """
import sys, numpy, shoal
with shoal.open() as db:
    db["t"].put({"at": numpy.datetime64("2025-03-14", "ns"), "xs": numpy.zeros(2, "f4")})
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
