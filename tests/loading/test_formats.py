import gzip
import io
import json
import math

import pytest

import shoal
from shoal._loading.readers import source
from tests.loading.looking import sources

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
    assert ([refusal.line for refusal in refusals], sources(db["t"])) == ([3], [{"n": 1}, {"n": 2}])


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


@pytest.mark.parametrize(
    "line",
    [
        '{"_id": "7", "n": 1, "a": {"_id": 2}}',
        '{"n": 1, "_id": 7, "a": {"_id": 2}}',
        '{"_id": {"$oid": "7"}, "n": 1, "a": {"_id": 2}}',
        '{"_index": "old", "_id": "7", "_source": {"n": 1, "a": {"_id": 2}}, "sort": []}',
    ],
)
def test_a_line_gives_its_own_id(db, saved, line):
    document = {"n": 1, "a": {"_id": 2}}
    db["t"].load([saved("t.jsonl", line), saved("t.json", f"[{line}]")])
    db["t"].bulk([json.loads(line)], refresh=True)
    assert [(hit.id, hit.source) for hit in db["t"].scan()] == [("7", document)]
    db["u"].load(saved("t.jsonl", line), id_field="n")
    assert db["u"].get(1).source == document


def test_a_dumped_hit_keeps_its_routing_and_names_its_index(db, saved):
    hit = {"_id": "a", "_routing": "r", "_source": {"at": "2025-03-14"}}
    db["t-{at:%Y}"].load(saved("t.jsonl", json.dumps(hit)))
    assert db["t-2025"].get("a", routing="r").routing == "r"


@pytest.mark.parametrize(
    "line",
    [
        '{"_id": [1]}',
        '{"_id": "a", "_op_type": "delete"}',
        '{"_id": "a", "_source": {}, "n": 1}',
        '{"_id": "a"} {"_id": "b"}',
    ],
)
def test_no_part_of_a_line_with_an_id_is_dropped(db, saved, line):
    assert db["t"].load(saved("t.jsonl", line), on_error=id) == shoal.BulkResult(0, 1)


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_pythons_nan_is_missing_and_its_infinity_is_named(db, saved, name):
    documents = [{"a": math.nan, "b": [math.nan, 1], "c": "NaN"}, {"a": -math.inf}]
    text = json.dumps(documents) if name == "t.json" else "\n".join(map(json.dumps, documents))
    with pytest.raises(shoal.BulkError, match=r"holds \[Infinity\]"):
        db["t"].load(saved(name, text))
    assert sources(db["t"]) == [{"a": None, "b": [None, 1], "c": "NaN"}]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("wrapper", "path"),
    [
        ({"count": 3, "books": BOOKS, "links": [{"a": 1}]}, "books"),
        ({"数据": {"list": BOOKS}, "list": []}, "数据.list"),
        ({"hits": {"hits": [{"_id": book["id"], "_source": book} for book in BOOKS]}}, "hits.hits"),
    ],
)
def test_records_in_an_object_are_asked_about(db, saved, wrapper, path, indent):
    file = saved("t.json", json.dumps(wrapper, indent=indent))
    with pytest.raises(shoal.BadRequest, match=rf"--records '?{path}'?, .*--records \.$"):
        db["t"].load(file)
    assert db.shards() == []
    db["t"].load(file, records=path)
    db["whole"].load(file, records=".")
    assert (sources(db["t"]), sources(db["whole"])) == (BOOKS, [wrapper])


def test_records_come_from_every_page_with_their_lines(db, saved):
    refusals, text = [], '{"a": [{"n": 1}]}\n{"b": [1],\n"a": [\n7, {"n": 2}]}\n{"c": []}'
    with pytest.raises(shoal.BadRequest, match=r"t\.json:5: .*no list"):
        db["t"].load(saved("t.json", text), records="a", on_error=refusals.append)
    db["t"].refresh()
    assert ([refusal.line for refusal in refusals], sources(db["t"])) == ([4], [{"n": 1}, {"n": 2}])


@pytest.mark.parametrize(
    ("name", "document", "options"),
    [
        ("t.jsonl", {"lines": BOOKS}, {}),
        ("t.json", {"lines": BOOKS}, {"format": "jsonl"}),
        ("t.json", {"id": 1, "lines": BOOKS}, {}),
        ("t.json", {"no": 1, "lines": BOOKS}, {"id_field": "no"}),
        ("t.json", {"lines": BOOKS}, {"mappings": {"properties": {"lines": {"type": "nested"}}}}),
        ("t.json", {"a": {"x": 1}, "b": {"y": 1}, "tags": ["a", "b"]}, {}),
    ],
)
def test_an_object_that_is_known_to_be_a_document_is_one(db, saved, name, document, options):
    db["t"].load(saved(name, json.dumps(document)), **options)
    assert sources(db["t"]) == [document]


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
        ("t.csv", "a,a.b.c\n1,2", {}, r"\[a\] and \[a.b.c\] clash"),
        ("t.csv", "a,b\n1,2", {"records": "a"}, "--records"),
        ("t.csv", "a,b\n1,2", {"base_year": 30}, "base year"),
        ("t.json", '{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', {}, "holds a table"),
        ("t.json", '{"columns": ["a"], "data": [[1], [2]]}', {}, "holds a table"),
        ("t.json", '{"id": "request", "data": [{"a": 1}]}', {}, "--records data"),
        ("t.json", '{"a": [{"n": 1}]', {"records": "b"}, "ends too early"),
        ("t.json", '// books\n[\n{"a": 1}\n]', {}, "before the first bracket"),
        ("t.xlsx", "", {}, "save the sheet as CSV"),
        ("t.csv", "PK\3\4", {}, "save the sheet as CSV"),
    ],
    ids=range(19),
)
def test_what_cannot_be_read_is_named(db, saved, name, content, options, named):
    with pytest.raises(shoal.BadRequest, match=named):
        db["t"].load(saved(name, content), **options)
    assert db.shards() == []


def test_a_text_file_object_is_refused(db):
    with pytest.raises(shoal.BadRequest, match="binary"):
        db["t"].load(io.StringIO(LINES))
