import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shoal
from shoal._loading.readers import source, tables
from tests.loading.looking import sources, types

CLEAN = """id,name,price,sold,code,new
1,"Dune, 沙丘",1234.5,2025-03-14,007,true
2,Emma,8.25,2025-04-03,120,false
3,Kim,,2025-12-01,,
"""
DOCUMENTS = [
    {
        "id": 1,
        "name": "Dune, 沙丘",
        "price": 1234.5,
        "sold": "2025-03-14",
        "code": "007",
        "new": True,
    },
    {"id": 2, "name": "Emma", "price": 8.25, "sold": "2025-04-03", "code": "120", "new": False},
    {"id": 3, "name": "Kim", "sold": "2025-12-01"},
]
TYPES = {"id": "long", "name": "text", "price": "double", "sold": "date"}
TYPES |= {"code": "keyword", "new": "boolean"}
HEADER, ROWS = CLEAN.split("\n", 1)


def with_delimiter(delimiter, **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **options).writerows(csv.reader(io.StringIO(CLEAN)))
    return out.getvalue()


def replaced(text, *pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


DATES = ("2025-03-14", "2025-04-03", "2025-12-01")
SAVED = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "tabs": with_delimiter("\t"),
    "all quoted": with_delimiter("|", quoting=csv.QUOTE_ALL),
    "German": replaced(
        "sep=;\n" + with_delimiter(";"),
        *zip(DATES, ("14.03.2025", "03.04.2025", "01.12.2025"), strict=True),
        ("1234.5", "1.234,5"),
        ("8.25", "8,25"),
    ),
    "American": replaced(
        CLEAN,
        *zip(DATES, ("3/14/2025", "4/3/2025", '"Dec 1, 2025"'), strict=True),
        ("1234.5", '"$1,234.5"'),
        ("true", "TRUE"),
        ("Kim,", "Kim,N/A"),
    ),
    "padded header": " ID , Name ,PRICE,Sold,code,new\n" + ROWS,
    "padded cells": CLEAN.replace("2,Emma,", ' 2 , "Emma", '),
    "title": "Sales, March\n\n" + CLEAN,
    "title from a spreadsheet": "Sales,,,,,\nExported,2025-01-01,,,,\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "header repeated": CLEAN.replace("2,Emma", f"{HEADER}\n2,Emma"),
    "pandas": replaced(CLEAN, ("\n1,", "\n1.0,"), ("\n2,", "\n2.0,"), ("\n3,", "\n3.0,")),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(db, saved, monkeypatch, way):
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    assert db["books"].load(saved("books.csv", SAVED[way]), id_field="id").loaded == 3
    assert sources(db["books"]) == DOCUMENTS
    assert types(db, "books") == TYPES


@pytest.mark.parametrize(
    ("text", "named", "options", "value"),
    [
        ("a,b\n03/04/2025,x\n", "t.csv:2.*--date-order", {"date_order": "mdy"}, "2025-03-04"),
        ('a,b\n"1,234",x\n', r"t.csv:2: \[1,234\].*--decimal", {"decimal": "."}, 1234),
        ("a;b\n1.234;x\n", "--decimal", {"decimal": ","}, 1234),
        ('a,b\n"1,2",x\n7,x\n', r"\[1,2\].*a list.*--decimal", {"decimal": "."}, "1,2"),
        ("a\tb\n1,2\tx\n", r"\[1,2\].*a list.*--decimal", {"decimal": ","}, 1.2),
        (
            "a,b\n3/14/55,x\n",
            r"t.csv:2: \[3/14/55\].*--base-year",
            {"base_year": 1930},
            "1955-03-14",
        ),
        ("a,2025\n1,2\n", "--header-line", {"header_line": 1}, 1),
        ("a,b\n沙丘,x\n".encode("gb18030"), "t.csv:2.*--encoding", {"encoding": "gb18030"}, "沙丘"),
        ("a\tb\né\tx\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, "é"),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(db, saved, text, named, options, value):
    with pytest.raises(shoal.BadRequest, match=named):
        db["t"].load(saved("t.csv", text))
    assert db.shards() == []
    db["t"].load(saved("t.csv", text), **options)
    assert sources(db["t"])[0]["a"] == value


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["1.234", "2.500"], "double", 1.234),
        (["+8613800138000"], "keyword", "+8613800138000"),
        (["1", "12345678901234567890"], "unsigned_long", 1),
        (["-1", "123456789012345678901234"], "big_integer", -1),
        (["1.5", "12345678901234567890"], "keyword", "1.5"),
        (["192.168.100.200"], "keyword", "192.168.100.200"),
        (["$5", "€5"], "keyword", "$5"),
        (["12%", "7.5 %", "0"], "double", 12),
        (["12%", "0.5"], "keyword", "12%"),
        (["12.5 EUR", "EUR 7"], "double", 12.5),
        (["CAD100", "CAD200"], "text", "CAD100"),
        (["2", "#DIV/0!", "<NA>"], "long", 2),
        (["1.10", "1.1", "2.0"], "keyword", "1.10"),
        (["1.10", "1.1", "2.99"], "double", 1.1),
        (["1.10", "1.20", "2.30"], "double", 1.1),
        (["9007199254740993", "0.5"], "keyword", "9007199254740993"),
        (["3/14/25", "3/14/69"], "date", "2025-03-14"),
        (["1", "2", "many"], "text", "1"),
        (["NA", "US"], "text", "NA"),
        (["2025-03-04 22:00", "5 March 2025"], "date", "2025-03-04T22:00:00"),
    ],
)
def test_a_type_loses_nothing_of_any_cell(db, saved, cells, kind, first):
    db["t"].load(saved("t.csv", "\n".join(["a", *cells])))
    assert (types(db, "t")["a"], sources(db["t"])[0]["a"]) == (kind, first)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("appVersion,section\n1.10,3.20\n1.9,3.3\n", {"appVersion": "1.10", "section": "3.20"}),
        ("price,version\n1.10,1\n1.1,2\n", {"price": 1.1, "version": 1}),
        ('tags,price\n"1,2",1.5\n', {"tags": "1,2", "price": 1.5}),
        ('tax,price\n"1,2","3,05"\n', {"tax": 1.2, "price": 3.05}),
        ("Price..USD.,b\n1,2\n", {"price.usd": 1, "b": 2}),
        ("a,b,c\nNULL,NA,1\n", {"b": "NA", "c": 1}),
    ],
)
def test_names_and_other_columns_settle_what_cells_leave_open(db, saved, text, first):
    db["t"].load(saved("t.csv", text))
    assert sources(db["t"])[0] == first


def test_a_column_gives_the_ids(db, saved):
    db["t"].load(
        saved("t.csv", "_id,n\n007,1\n"), mappings={"properties": {"id": {"type": "long"}}}
    )
    assert db["t"].get("007").source == {"n": 1}


def test_a_later_file_widens_a_guessed_column(db, saved):
    db["t"].load(saved("1.csv", "n,m,at\n10,1,2025-03-14\n"))
    db["t"].load(saved("2.csv", "n;m;at\n0,5;2,0;15.03.2025\n"))
    db["t"].put({"at": "2025-03-16 10:00:00"}, refresh=True)
    assert db.sql("SELECT SUM(n), SUM(m), COUNT(at) FROM t").rows == [[10.5, 3, 3]]
    assert types(db, "t") == {"n": "double", "m": "long", "at": "date"}


def test_a_long_text_counts_in_its_keyword(db, saved):
    db["t"].load(saved("t.csv", f"a,b\n{'x' * 300},1\n"))
    assert db["t"].count({"term": {"a.keyword": "x" * 300}}) == 1


def test_a_new_dated_index_gets_the_types_of_the_earlier_ones(db, saved):
    db["t-{at:%Y}"].load(saved("1.csv", "at,note,code\n2024-01-01,none,007\n"))
    db["t-{at:%Y}"].load(saved("2.csv", "at,note,code\n2025-01-01,2025-01-01,8\n"))
    assert types(db, "t-2025") == {"at": "date", "note": "text", "code": "keyword"}


def test_several_files_agree_on_types(db, saved):
    db["t"].load([saved("1.csv", "a,b\n1,1\n"), saved("2.csv", "B;A\n01;1,5\n")])
    assert sources(db["t"]) == [{"a": 1, "b": "1"}, {"a": 1.5, "b": "01"}]


@pytest.mark.parametrize("by", ["option", "index", "template"])
def test_a_mapping_wins(db, saved, by):
    fields = {
        "User_Id": {"type": "keyword"},
        "n": {"type": "integer"},
        "ok": {"type": "boolean"},
        "day": {"type": "date", "format": "dd/MM/yyyy"},
    }
    mappings = {"properties": fields}
    if by == "index":
        db.create_index("t", mappings=mappings)
    elif by == "template":
        template = {"index_patterns": ["t*"], "template": {"mappings": mappings}}
        db.request("PUT", "/_index_template/t", template)
    path = saved("t.csv", "user id,n,ok,day\n12,007,yes,03/04/2025\n13,2.0,0,2025-04-05\n")
    db["t"].load(path, id_field="user id", mappings=mappings if by == "option" else None)
    assert db["t"].get(12).source == {"User_Id": "12", "n": "007", "ok": True, "day": "03/04/2025"}
    assert db["t"].get(13).source == {"User_Id": "13", "n": 2, "ok": False, "day": "05/04/2025"}


def test_a_mapping_that_takes_no_new_fields_gets_none(db, saved):
    db["t"].load(saved("t.csv", "a,b\n1,2\n"), mappings={"dynamic": False})
    assert (types(db, "t"), sources(db["t"])) == ({}, [{"a": 1, "b": 2}])


def test_bad_rows_are_refused_with_their_lines(db, saved):
    rows = [
        "Title",
        "n,note",
        '1,"two',
        'lines"',
        "x,a",
        "1.5,a",
        "2,a,b",
        '3,"open',
        "4,a",
        "Total",
    ]
    refusals, mappings = [], {"properties": {"n": {"type": "long"}}}
    db["t"].load(saved("t.csv", "\r\n".join(rows)), mappings=mappings, on_error=refusals.append)
    assert [(refusal.line, refusal.document) for refusal in refusals] == [
        (n, rows[n - 1]) for n in (5, 6, 7, 8, 10)
    ]
    assert "[x] in the column [n]" in refusals[0].error.reason
    assert sources(db["t"]) == [{"n": 1, "note": "two\r\nlines"}, {"n": 4, "note": "a"}]


def test_a_last_row_of_totals_is_refused_and_decides_no_type(db, saved):
    refusals = []
    db["t"].load(saved("t.csv", "id,name,n\n1,a,5\nTotal,,5\n\n"), on_error=refusals.append)
    assert ([refusal.line for refusal in refusals], types(db, "t")["id"]) == ([3], "long")


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        ("a,1 b,2 Total,3", [4]),
        ("a,1 b,2 TOTAL:,3 , ,", [4]),
        ("a,1 b,2 合计,3 Source:_us,", [4]),
        ("a,1 b,2 East_total,3 c,4 West_total,4 Grand_Total,7", [4, 6, 7]),
        ('a,"$1,000.50" b,$2.25 Total_2025,"$1,002.75"', [4]),
        ("a,1 b,2 Total,3 Average,1.5", [4, 5]),
        ("Good,5 Poor,2 Average,9", []),
        ("Total,3 a,1 b,2", [2]),
        ("a,1 b,2 ,3", [4]),
        ("1,1 2,2 Total,9", [4]),
        ("Shell,10 BP,4 Total,7", []),
        ("Total,7 Shell,10 BP,4", []),
        (",1 b,2 ,3", []),
    ],
)
def test_rows_that_add_up_others_are_refused(db, saved, rows, totals):
    refusals, text = [], "name,n\n" + rows.replace(" ", "\n").replace("_", " ")
    db["t"].load(saved("t.csv", text), on_error=refusals.append)
    assert [refusal.line for refusal in refusals] == totals
    assert all("totals" in refusal.error.reason for refusal in refusals)


def test_units_notes_and_infinities_leave_numbers_numbers(db, saved):
    rows = [
        "id,name,n",
        ",,kg",
        "1,a,1.5",
        "2,b,-inf",
        "3,c,2",
        "Part two,,",
        ",d,",
        "Source: us,,",
    ]
    refusals = []
    db["t"].load(saved("t.csv", "\n".join(rows)), on_error=refusals.append)
    assert [refusal.line for refusal in refusals] == [2, 4, 6, 8]
    assert types(db, "t") == {"id": "long", "name": "text", "n": "double"}
    db["u"].load(saved("u.csv", "name,n\na,many\nb,1\nc,2\n"))
    assert [source["n"] for source in sources(db["u"])] == ["many", "1", "2"]
    codes = "code,note\n1,a\n2,b\n" + "".join(f"A{n},\n" for n in range(20))
    assert db["v"].load(saved("v.csv", codes)).loaded == 22


def test_tsv_need_not_quote(db, saved):
    db["t"].load(saved("t.tsv", 'a\tb\n"Hi" she said\t5" nail\n"open\tx\n'))
    assert sources(db["t"]) == [{"a": '"Hi" she said', "b": '5" nail'}, {"a": '"open', "b": "x"}]


def test_a_stream_is_typed_by_its_head_and_widens_after_it(db, monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 20)
    monkeypatch.setattr(tables, "HEAD_BYTES", 20)
    rows = ["b,a,c", *["x,1,"] * 9, "x,1.234,5", "x,007,", 'x,"1,2",', "x,many,", "Total,17,"]
    refusals = []
    db["t"].load(io.BytesIO("\n".join(rows).encode()), on_error=refusals.append)
    assert [refusal.line for refusal in refusals] == [13, 14, 15]
    assert sources(db["t"])[9:] == [{"b": "x", "a": 1.234, "c": 5}, {"b": "x", "a": "007"}]
    assert db.sql("SELECT SUM(a) FROM t").rows == [[pytest.approx(17.234)]]


cells = st.text(',;\t"\r\n\\ a中', max_size=6).map(lambda text: f"x{text}x")


@settings(max_examples=20, derandomize=True)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_pythons_csv_writes_is_read_back(rows, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("a", "b"), *rows])
    with shoal.open() as db:
        db["t"].load(io.BytesIO(out.getvalue().encode()), format="csv")
        assert sources(db["t"]) == [{"a": a, "b": b} for a, b in rows]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"match_mapping_type": "string"}, ("double", "keyword")),
        ({"match": "other_*"}, ("double", "text")),
        ({"match": ["p*", "n*"], "unmatch": "*ce"}, ("double", "keyword")),
        ({"path_match": "p.+", "match_pattern": "regex"}, ("keyword", "text")),
        ({"match_mapping_type": "double", "mapping": {"type": "float"}}, ("float", "text")),
        ({"match": "price", "mapping": {"type": "{dynamic_type}"}}, ("double", "text")),
    ],
)
def test_dynamic_templates_decide_only_the_columns_that_they_fit(db, saved, rule, expected):
    mappings = {"dynamic_templates": [{"rule": {"mapping": {"type": "keyword"}} | rule}]}
    db["t"].load(saved("t.csv", "price,name\n12,x\n12.5,y\n"), mappings=mappings)
    assert types(db, "t") == dict(zip(("price", "name"), expected, strict=True))
    assert db["t"].count({"term": {"price": 12}}) == 1


def test_phone_numbers_are_known_by_the_last_word_of_their_name(db, saved):
    db["t"].load(saved("t.csv", "homePhone,cellphone,Phone 2,hotel\n5551,5552,5553,4\n"))
    phones = {"homePhone": "5551", "cellphone": "5552", "phone 2": "5553"}
    assert sources(db["t"]) == [phones | {"hotel": 4}]


def test_json_under_a_tables_name_is_not_read_as_a_table(db, saved):
    path = saved("t.csv", '{"a":1}\n{"a":2}\n')
    with pytest.raises(shoal.BadRequest, match="--format"):
        db["t"].load(path)
    assert db["t"].load(path, format="jsonl").loaded == 2
