import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shoal
from shoal._readers import source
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
        (["1", "12345678901234567890"], "keyword", "1"),
        (["192.168.100.200"], "keyword", "192.168.100.200"),
        (["$5", "€5"], "keyword", "$5"),
        (["1", "2", "many"], "text", "1"),
        (["NA", "US"], "text", "NA"),
        (["2025-03-04 22:00", "5 March 2025"], "date", "2025-03-04T22:00:00"),
    ],
)
def test_a_type_loses_nothing_of_any_cell(db, saved, cells, kind, first):
    db["t"].load(saved("t.csv", "\n".join(["a", *cells])))
    assert (types(db, "t")["a"], sources(db["t"])[0]["a"]) == (kind, first)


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
    assert [(it.line, it.document) for it in refusals] == [
        (n, rows[n - 1]) for n in (5, 6, 7, 8, 10)
    ]
    assert "[x] in the column [n]" in refusals[0].error.reason
    assert sources(db["t"]) == [{"n": 1, "note": "two\r\nlines"}, {"n": 4, "note": "a"}]


def test_a_last_row_of_totals_is_refused_and_decides_no_type(db, saved):
    refusals = []
    db["t"].load(saved("t.csv", "id,name,n\n1,a,5\nTotal,,5\n\n"), on_error=refusals.append)
    assert ([it.line for it in refusals], types(db, "t")["id"]) == ([3], "long")


def test_tsv_need_not_quote(db, saved):
    db["t"].load(saved("t.tsv", 'a\tb\n"Hi" she said\t5" nail\n"open\tx\n'))
    assert sources(db["t"]) == [{"a": '"Hi" she said', "b": '5" nail'}, {"a": '"open', "b": "x"}]


def test_a_stream_is_typed_by_its_head_and_then_held_to_it(db, monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 20)
    refusals, text = [], b"a,b\n" + b"1,x\n" * 9 + b"1.5,x\n007,x\n"
    assert db["t"].load(io.BytesIO(text), on_error=refusals.append).loaded == 10
    assert ([it.line for it in refusals], sources(db["t"])[-1]["a"]) == ([11], "007")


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
