"""Expressions as sources of values: a table of functions, and random trees held to SQLite."""

import re
import sqlite3
from contextlib import closing
from random import Random

import msgspec
import pytest

import shoal
from shoal._backends.owner import Owner
from shoal._core.table import read_page
from shoal._sql.plan import WHOLE_TABLES

SHOP, UNITS, PRICE, AT = ({"field": name} for name in ["shop", "units", "price", "at"])


def evaluate(index, expression):
    """Its value in each document, in the order of their ids."""
    value = {"terms": {"expression": expression, "missing_bucket": True}}
    sources = [{"id": {"terms": {"field": "id"}}}, {"value": value}]
    found = index.search(size=0, aggs={"it": {"composite": {"sources": sources, "size": 1000}}})
    return [bucket["key"]["value"] for bucket in found.aggregations["it"]["buckets"]]


def day(date):
    return {"date_format": ["yyyy-MM-dd HH", date]}


# fmt: off
CASES = [
    ({"field": "unknown"}, [None] * 4),
    ({"add": [{"field": "unknown"}, 1]}, [None] * 4),
    ({"source": "note"}, ["red tea", "tea", "rice", "salt"]),
    ({"concat": [{"source": "_id"}, {"first_source": "tags"}]}, ["1a", "2b", None, "4c"]),
    ({"first_value": "tags"}, ["a", "b", None, "c"]),
    ({"matches": {"match": {"note": "tea"}}}, [True, True, False, False]),
    ({"case": [{"eq": [UNITS, 2]}, {"field": "tags"}]}, [None, "b", None, None]),
    ({"case": [{"lt": [UNITS, 2]}, {"multiply": [UNITS, 2**62]}, 0]}, [2**62, 0, 0, 0]),
    ({"in": [UNITS, 1, 2.5, None]}, [True, None, None, None]),
    ({"greatest": [SHOP, "north"]}, ["north", "west", "north", None]),
    ({"round": [{"divide": [PRICE, 3]}, 1]}, [3.3, 6.7, 13.5, 400]),
    ({"round": [{"multiply": [UNITS, -25]}, -1]}, [-30, -50, -80, None]),
    ({"sqrt": {"subtract": [UNITS, 2]}}, [None, 0, 1, None]),
    ({"cast": [PRICE, "long"]}, [10, 20, 41, 1200]),
    ({"cast": [{"concat": [{"cast": [UNITS, "keyword"]}, ".5"]}, "double"]}, [1.5, 2.5, 3.5, None]),
    ({"right": [{"concat": [SHOP, "厦门"]}, UNITS]}, ["门", "厦门", "t厦门", None]),
    ({"locate": ["s", {"repeat": [SHOP, 2]}, 4]}, [7, 7, 7, None]),
    ({"like": [{"concat": [SHOP, "%."]}, "_a%!%.", "!"]}, [True, False, True, None]),
    ({"rlike": [SHOP, "w.+"]}, [False, True, False, None]),
    ({"gte": [AT, "2024-04-01"]}, [False, False, True, True]),
    ({"date_part": ["month", AT, "Asia/Shanghai"]}, [1, 2, 4, 4]),
    ({"date_part": ["iso_day_of_week", AT]}, [1, 3, 1, 2]),
    (day({"date_trunc": ["week", AT, "-02:00"]}),
     ["2024-01-15 02", "2024-01-29 02", "2024-03-25 02", "2024-04-01 02"]),
    (day({"date_add": ["month", 1, AT]}),
     ["2024-02-15 03", "2024-02-29 17", "2024-05-01 01", "2024-05-02 20"]),
    (day({"subtract": [AT, 3_600_000]}),
     ["2024-01-15 02", "2024-01-31 16", "2024-04-01 00", "2024-04-02 19"]),
    ({"date_diff": ["day", {"date_parse": ["dd/MM/yyyy", "31/01/2024"]}, AT]}, [-16, 0, 61, 62]),
]
# fmt: on


@pytest.mark.parametrize(("expression", "expected"), CASES, ids=lambda case: str(next(iter(case))))
def test_function(sales, expression, expected):
    assert evaluate(sales, expression) == expected


def test_metrics_skip_nulls(sales):
    east = {"case": [{"eq": [SHOP, "east"]}, PRICE]}
    found = sales.search(aggs={"it": {"stats": {"expression": east}}}).aggregations["it"]
    assert (found["count"], found["sum"]) == (2, 50.5)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ({"nothing": 1}, "[nothing]"),
        ({"add": [1]}, "number of arguments"),
        ({"add": [SHOP, 1]}, "[Text]"),
        ({"date_part": [SHOP, AT]}, "plain string"),
        ({"field": "tags"}, "several values"),
        ({"source": "tags"}, "several values"),
        ({"multiply": [UNITS, 2**62]}, "out of the range"),
        ({"cast": [SHOP, "long"]}, "cannot be cast"),
        ({"repeat": [SHOP, 10**12]}, "longer than"),
    ],
)
def test_refusal(sales, expression, cause):
    with pytest.raises(shoal.BadRequest, match=re.escape(cause)):
        evaluate(sales, expression)


def test_a_filter_meets_only_what_other_clauses_leave(sales):
    tagged = {"expression": {"eq": [{"field": "tags"}, "b"]}}
    assert sales.count({"bool": {"filter": [tagged, {"term": {"shop": "west"}}]}}) == 1
    with pytest.raises(shoal.BadRequest, match="several values"):
        sales.search({"bool": {"filter": [tagged, {"term": {"id": 1}}]}}, routing="1")


def test_a_source_that_is_not_kept_fails_only_if_it_is_read(db):
    index = db.create_index("lean", mappings={"_source": {"excludes": ["note"]}})
    index.put({"id": 1, "note": "tea", "shop": "east"}, refresh=True)
    assert evaluate(index, {"coalesce": [{"source": "shop"}, {"source": "note"}]}) == ["east"]
    with pytest.raises(shoal.BadRequest, match="leaves it out"):
        evaluate(index, {"source": "note"})


def test_a_sort_takes_its_type_from_the_indices_that_have_the_field(db):
    for name, value in {"a": {}, "b": {"v": 2}, "c": {"v": 1.5}, "d": {"v": 3}}.items():
        db[name].put(value, id=name, refresh=True)
    sort = [{"_expression": {"expression": {"negate": {"field": "v"}}}}]
    assert [hit.id for hit in db["*"].search(sort=sort).hits] == ["d", "b", "c", "a"]
    assert [hit.id for hit in db["*"].search(sort=sort, search_after=[-2]).hits] == ["c", "a"]


# By the type that they give: the function, its SQL and the types that it takes.
# fmt: off
FUNCTIONS = {
    "n": [("add", "{} + {}", "nn"), ("multiply", "{} * {}", "nn"), ("divide", "{} / {}", "nn"),
          ("modulo", "{} % {}", "nn"), ("abs", "abs({})", "n"), ("length", "length({})", "s"),
          ("least", "min({}, {})", "nn"), ("locate", "instr({1}, {0})", "ss")],
    "x": [("subtract", "{} - {}", "xn"), ("divide", "{} / {}", "nx"), ("negate", "-{}", "x")],
    "s": [("concat", "{} || {}", "ss"), ("upper", "upper({})", "s"), ("trim", "trim({})", "s"),
          ("greatest", "max({}, {})", "ss")],
    "b": [("and", "{} AND {}", "bb"), ("or", "{} OR {} OR {}", "bbb"), ("not", "NOT {}", "b"),
          ("is_null", "{} IS NULL", "x"), ("eq", "{} = {}", "ss"), ("ne", "{} <> {}", "nx"),
          ("lt", "{} < {}", "ss"), ("gte", "{} >= {}", "xn"), ("lte", "{} <= {}", "nn")],
}
# fmt: on
VALUES = {
    "n": [-7, 0, 1, 4],
    "x": [-2.5, 0.0, 4.0],
    "s": ["", "a", " ab", "厦"],
    "b": [True, False],
}


def tree(random, kind, depth):
    """An expression, and the same in SQL."""
    if depth == 0:
        value = random.choice(VALUES[kind])
        return ({"field": kind}, kind) if random.random() < 0.7 else (value, f"({value!r})")
    choices = [
        ("coalesce", "coalesce({}, {})", kind * 2),
        ("case", "CASE WHEN {} THEN {} END", f"b{kind}"),
        ("case", "CASE WHEN {} THEN {} WHEN {} THEN {} ELSE {} END", f"b{kind}b{kind}{kind}"),
    ]
    name, sql, takes = random.choice(FUNCTIONS[kind] + choices)
    arguments, texts = zip(
        *(tree(random, taken, random.randrange(depth)) for taken in takes), strict=True
    )
    return {name: arguments}, f"({sql.format(*texts)})"


def table_of(owner, names):
    body = {"size": 80, "sort": "id", "docvalue_fields": names}
    body["table"] = {"hits": [{"field": name} for name in names]}
    return read_page(owner.backend.search("rows", msgspec.json.encode(body), WHOLE_TABLES)).table


def evaluate_given(expression, types, table):
    text = msgspec.json.encode([expression])
    for at, name in enumerate(types):
        text = text.replace(b'{"field":"%b"}' % name.encode(), b'{"column":%d}' % at)
    return [value for (value,) in table.computed(text, list(types.values())).rows(0, len(table), 1)]


@pytest.fixture
def owner(tmp_path):
    with closing(Owner(tmp_path / "owned")) as owner:
        yield owner


def test_random_trees_agree_with_sqlite(owner):
    db = shoal.Database(owner.backend)
    random = Random(3)
    rows = [
        {k: random.choice([*v, None]) for k, v in VALUES.items()} | {"id": id} for id in range(80)
    ]
    types = {"n": "long", "x": "double", "s": "keyword", "b": "boolean"}
    mappings = {"properties": {name: {"type": kind} for name, kind in types.items()}}
    index = db.create_index("rows", mappings=mappings, settings={"number_of_shards": 2})
    index.bulk(rows)
    index.refresh()
    table = table_of(owner, list(types))
    sqlite = sqlite3.connect(":memory:")
    sqlite.execute("CREATE TABLE rows (n, x, s, b)")
    sqlite.executemany("INSERT INTO rows VALUES (:n, :x, :s, :b)", rows)
    for seed in range(300):
        kind = "nxsb"[seed % 4]
        expression, sql = tree(Random(seed), kind, 4)
        expected = [value for (value,) in sqlite.execute(f"SELECT {sql} FROM rows")]
        assert evaluate(index, expression) == expected, f"seed {seed}: {sql}"
        assert evaluate_given(expression, types, table) == expected, f"seed {seed}: {sql}"
        if kind == "b":
            hits = index.search({"expression": expression}, size=80, sort="id").hits
            assert [hit.source["id"] for hit in hits] == [at for at in range(80) if expected[at]]
        order = ["asc", "desc"][seed // 4 % 2]
        key = {"_expression": {"expression": expression, "order": order}}
        hits = index.search(size=30, sort=[key, "id"]).hits
        ordered = f"SELECT rowid - 1, {sql} v FROM rows ORDER BY v {order} NULLS LAST, rowid"
        assert [hit.source["id"] for hit in hits] == [id for id, _ in sqlite.execute(ordered)][:30]
    sqlite.close()
