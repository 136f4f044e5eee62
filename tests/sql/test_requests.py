"""SQL from Python, over HTTP and from the command line."""

import copy
import csv
import io
import json
import os
import pickle
import pty
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from urllib.request import Request, urlopen

import numpy as np
import pytest
from elasticsearch import Elasticsearch

import shoal
from shoal._actions.search.searcher import LocalSearcher
from shoal._sql import execution, groups, statements


def post(db, path="/_sql", **body):
    return db.request("POST", path, body)


def open_contexts(db):
    (node,) = db.request("GET", "/_nodes/stats/indices")["nodes"].values()
    return node["indices"]["search"]["open_contexts"]


def test_the_wire_format(books):
    found = post(books, "/_sql/", query="SELECT date, pages + ? p FROM books LIMIT 1", params=[1])
    assert found == {
        "columns": [{"name": "date", "type": "datetime"}, {"name": "p", "type": "long"}],
        "rows": [["1965-08-01T20:30:00.000Z", 413]],
    }
    found = post(
        books,
        query="SELECT date, pages FROM books WHERE date > ?",
        params=[{"type": "datetime", "value": "1900-01-01"}],
        filter={"term": {"new": True}},
        time_zone="+08:00",
        columnar=True,
    )
    assert found["values"] == [["1976-04-21T08:00:00.000+08:00"], [444]]


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/_sql", {}, "query"),
        ("/_sql", {"query": "SELECT 1", "fetch_size": 0}, "fetch_size"),
        ("/_sql", {"query": "SELECT 1", "runtime_mappings": {}}, "runtime_mappings"),
        ("/_sql", {"query": "SELECT 1", "time_zone": "Mars"}, "Mars"),
        ("/_sql", {"query": "SELECT ?", "params": [{"type": "long", "value": "x"}]}, "long"),
        ("/_sql", {"cursor": "nonsense"}, "not a cursor"),
        ("/_sql?format=smile", {"query": "SELECT 1"}, "smile"),
        ("/_sql?format=txt&delimiter=;", {"query": "SELECT 1"}, "delimiter"),
        ("/_sql/translate", {"query": "SHOW TABLES"}, "no search"),
    ],
)
def test_bad_requests(books, path, body, named):
    with pytest.raises(shoal.BadRequest, match=named):
        post(books, path, **body)


def test_a_timeout_is_an_error_and_not_fewer_rows(books):
    with pytest.raises(shoal.Error, match="request_timeout"):
        post(books, query="SELECT SUM(pages) FROM books", request_timeout="0ms")


def test_a_translation_is_a_search_that_uses_the_index(books):
    statement = "SELECT pages FROM books WHERE writer = ? AND date > NOW() - INTERVAL 99 YEARS"
    body = post(books, "/_sql/translate", query=statement, params=["Herbert"])
    assert "expression" not in json.dumps(body)
    hits = books.request("POST", "/books/_search", body)["hits"]["hits"]
    assert [hit["fields"]["pages"] for hit in hits] == [[412], [444]]


def test_a_cursor_keeps_its_view_and_repeats_a_page_that_is_asked_for_twice(db):
    db["t"].bulk({"n": n} for n in range(7))
    db["t"].refresh()
    first = post(db, query="SELECT n FROM t ORDER BY n", fetch_size=2)
    db["t"].put({"n": 3, "other": 1}, refresh=True)
    second = post(db, cursor=first["cursor"])
    assert second == post(db, cursor=first["cursor"])
    assert second.keys() == {"rows", "cursor"}
    assert first["rows"] + second["rows"] == [[0], [1], [2], [3]]
    third = post(db, cursor=second["cursor"])
    with pytest.raises(shoal.NotFound):
        post(db, cursor=first["cursor"])
    assert post(db, cursor=third["cursor"]) == {"rows": [[6]]}
    assert open_contexts(db) == 0


def test_the_pages_of_groups_show_one_moment(db):
    db["t"].bulk(({"id": n, "n": n} for n in range(6)), id_field="id")
    db["t"].refresh()
    page = post(db, query="SELECT n, COUNT(*) FROM t GROUP BY n", fetch_size=1)
    db["t"].put({"n": 5}, id=0, refresh=True)
    rows = page["rows"]
    while "cursor" in page:
        page = post(db, cursor=page["cursor"])
        rows += page["rows"]
    assert rows == [[n, 1] for n in range(6)]


def test_closing_a_cursor_frees_all_that_it_held(books):
    cursor = post(books, query="SELECT title FROM books", fetch_size=1)["cursor"]
    assert open_contexts(books) > 0
    assert post(books, "/_sql/close", cursor=cursor) == {"succeeded": True}
    assert post(books, "/_sql/close", cursor=cursor) == {"succeeded": False}
    assert open_contexts(books) == 0
    with pytest.raises(shoal.NotFound, match="cursor"):
        post(books, cursor=cursor)


def test_results_are_not_cut_at_the_limits_of_one_search(db, monkeypatch):
    monkeypatch.setattr(groups, "LARGE_PAGE", 30)
    db.create_index("t", settings={"number_of_shards": 3, "max_result_window": 20})
    db.request("PUT", "/_cluster/settings", {"persistent": {"search.max_buckets": 30}})
    db["t"].bulk({"n": n, "s": f"s{n}"} for n in range(200))
    db["t"].refresh()
    assert db.sql("SELECT n FROM t ORDER BY n LIMIT 150").rows == [[n] for n in range(150)]
    assert db.sql("SELECT n, MAX(s) FROM t GROUP BY n").rows == [[n, f"s{n}"] for n in range(200)]
    assert db.sql("SELECT n FROM t GROUP BY n ORDER BY SUM(n) DESC LIMIT 2").rows == [[199], [198]]
    assert open_contexts(db) == 0


def test_a_translated_search_keeps_to_max_buckets(db):
    db.request("PUT", "/_cluster/settings", {"persistent": {"search.max_buckets": 30}})
    db["t"].bulk(({"n": n} for n in range(200)), refresh=True)
    body = post(db, "/_sql/translate", query="SELECT n FROM t GROUP BY n ORDER BY SUM(n) LIMIT 3")
    assert len(db.request("POST", "/t/_search", body)["aggregations"]["groups"]["buckets"]) == 30


def test_dates_in_utc_are_those_of_pythons_own_arithmetic(db):
    first, end, random = -62_135_596_800_000, 253_402_300_800_000, Random(0)
    instants = sorted([first, end - 1, -1, 0, *(random.randrange(first, end) for _ in range(500))])
    dates = {"properties": {"at": {"type": "date", "format": "epoch_millis"}}}
    db.create_index("t", mappings=dates).bulk({"at": at} for at in instants)
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    expected = [[epoch + timedelta(milliseconds=at)] for at in instants]
    assert db.sql("SELECT at FROM t ORDER BY at").rows == expected
    with pytest.raises(shoal.BadRequest, match="years 1 to 9999"):
        list(db.sql("SELECT MIN(at) - INTERVAL 1 SECOND FROM t"))


@pytest.mark.parametrize("zone", ["Z", "Asia/Shanghai"])
def test_a_result_is_the_same_after_its_rows_are_read(db, zone):
    days = {2: "2025-01-02T00:00:00.123", 1: "1969-01-01T00:00:00.001"}
    db["t"].bulk([*({"n": n, "at": at} for n, at in days.items()), {"n": 3}])
    read, unread = (db.sql("SELECT n, at FROM t ORDER BY n DESC", time_zone=zone) for _ in "ab")
    assert read.rows[1] == [2, datetime(2025, 1, 2, 0, 0, 0, 123_000, UTC)]
    assert read == unread != db.sql("SELECT n, at FROM t ORDER BY n", time_zone=zone)
    assert copy.copy(read).rows == pickle.loads(pickle.dumps(read)).rows == unread.rows
    read.rows.sort()
    arrays = read.to_numpy()
    assert arrays["n"].tolist() == [1, 2, 3]
    assert arrays["at"].astype(str).tolist() == [days[1], days[2], "NaT"]


def test_too_many_groups_to_sort_are_refused(books, monkeypatch):
    monkeypatch.setattr(groups, "MOST_HELD", 2)
    statement = "SELECT title FROM books GROUP BY title ORDER BY MAX(pages)"
    assert books.sql(f"{statement} LIMIT 2").rows == [["Solaris"], ["Dune"]]
    with pytest.raises(shoal.BadRequest, match="add a LIMIT"):
        books.sql(statement)


def test_pages_of_groups_shrink_when_memory_is_short(books, monkeypatch):
    search = LocalSearcher.answer

    def with_little_memory(searcher, body, mode):
        if json.loads(body)["aggs"]["groups"]["composite"]["size"] > room:
            raise shoal.Overloaded("no room", type="circuit_breaking_exception")
        return search(searcher, body, mode)

    monkeypatch.setattr(LocalSearcher, "answer", with_little_memory)
    room = 1000
    assert books.sql("SELECT DISTINCT writer FROM books").rows == [[None], ["Herbert"], ["Lem"]]
    room = 0
    with pytest.raises(shoal.Overloaded):
        books.sql("SELECT DISTINCT writer FROM books")


def test_a_statement_is_parsed_once_and_compiled_again_when_the_mapping_changes(db, monkeypatch):
    compiled, compile = [], execution._compile
    monkeypatch.setattr(execution, "_compile", lambda *args: compiled.append(1) or compile(*args))
    db["t"].bulk([{"n": 1}, {"n": 2}])
    db["t"].refresh()
    statements._parse_short.cache_clear()
    statement = "SELECT * FROM t WHERE n = ? + 0"
    assert [db.sql(statement, [n]).rows for n in (1, 2, 3)] == [[[1]], [[2]], []]
    assert len(compiled) == 1
    db["t"].put({"n": 3, "o": 4}, refresh=True)
    assert db.sql(statement, [3]).rows == [[3, 4]]
    assert statements._parse_short.cache_info().misses == 1
    assert [len(db.sql("SELECT n FROM t LIMIT ?", [n])) for n in (1, 2)] == [1, 2]


def test_parameters_are_values(books):
    for text in ("' OR 1=1 --", "?", '"}},{"match_all":{', "*"):
        assert books.sql("SELECT '?', ?", [text]).rows == [["?", text]]
        assert (
            books.sql("SELECT 1 FROM books WHERE writer IN (?) OR title LIKE ?", [text] * 2).rows
            == []
        )
    given = [np.int64(3), np.float32(0.5), Decimal("1.5"), np.str_("a"), np.bool_(True), None]
    assert books.sql("SELECT ?, ?, ?, ?, ?, ?", given).rows == [[3, 0.5, 1.5, "a", True, None]]
    moment = datetime(2024, 3, 10, tzinfo=UTC)
    dates = [moment, date(2024, 3, 10), np.datetime64("2024-03-10T00:00:00.000000000")]
    assert books.sql("SELECT ?, ?, ?", dates).rows == [[moment] * 3]


def test_numpy_arrays(books):
    statement = "SELECT pages, COALESCE(pages, 0) p, date, writer, pages IS NULL e FROM books"
    arrays = books.sql(statement, filter="NOT title:children").to_numpy()
    assert [array.dtype for array in arrays.values()] == ["f8", "i8", "M8[ms]", "O", "?"]
    np.testing.assert_equal(arrays["pages"], [412, 204, np.nan])
    assert arrays["date"].tolist() == [datetime(1965, 8, 1, 20, 30), None, None]
    assert arrays["writer"].tolist() == ["Herbert", "Lem", None]


def test_a_connection_gives_the_same_result(books, served_books):
    request = "SELECT *, ? FROM books", [date(2024, 1, 1)]
    options = {"time_zone": "Europe/Paris", "field_multi_value_leniency": True, "filter": "dune"}
    with shoal.connect(served_books) as remote:
        assert remote.sql(*request, **options) == books.sql(*request, **options)
        with pytest.raises(shoal.BadRequest, match="joins"):
            remote.sql("SELECT 1 FROM a JOIN b")


@pytest.mark.parametrize(
    ("asked", "accept", "text"),
    [
        (
            "?format=csv",
            "",
            'blurb,n\r\nAn ocean planet,true\r\n"Tab\there, ""quoted""\nand broken",\r\n',
        ),
        ("?delimiter=%3B", "text/csv; header=absent", "An ocean planet;true\r\n"),
        (
            "?format=tsv",
            "",
            'blurb\tn\nAn ocean planet\ttrue\nTab\\there, "quoted"\\nand broken\t\n',
        ),
        ("", "text/plain", f"     blurb     |       n       \n{'-' * 15}+{'-' * 15}\nAn ocean"),
    ],
)
def test_text_formats_page_by_a_header(served_books, asked, accept, text):
    statement = "SELECT blurb, pages > 1 n FROM books WHERE NOT MATCH(title, 'dune')"
    body, pages = {"query": statement, "fetch_size": 1}, []
    while body:
        headers = {"Content-Type": "application/json", "Accept": accept or "*/*"}
        with urlopen(
            Request(f"{served_books}/_sql{asked}", json.dumps(body).encode(), headers)
        ) as process:
            pages.append(process.read().decode())
            body = process.headers["Cursor"] and {"cursor": process.headers["Cursor"]}
    assert len(pages) == 2
    assert "".join(pages).startswith(text)


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("csv", 'title,\'-1,\'+,b,c,d\r\n\'=1+1,-1,\' @x,\'-2,-0.5,"""=2"""\r\n'),
        ("tsv", "title\t'-1\t'+\tb\tc\td\n'=1+1\t-1\t' @x\t'-2\t-0.5\t'\"=2\"\n"),
    ],
)
def test_the_servers_tables_hold_no_formula(served_books, asked, text):
    items = """title, -1, ' @x' "+", '-2' b, -0.5 c, '"=2"' d"""
    body = json.dumps({"query": f"SELECT {items} FROM books WHERE pages IS NULL"}).encode()
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"{served_books}/_sql?format={asked}", body, headers)) as answer:
        assert answer.read().decode() == text


def test_the_official_client(served_books):
    with Elasticsearch(served_books) as client:
        page = client.sql.query(
            query="SELECT pages FROM books WHERE pages > ?", params=[0], fetch_size=1
        )
        assert client.sql.query(cursor=page["cursor"])["rows"] == [[444]]
        assert client.sql.clear_cursor(cursor=page["cursor"])["succeeded"]
        assert client.sql.translate(query="SELECT pages FROM books LIMIT 3")["size"] == 3


def shoal_sql(*arguments, **options):
    command = [sys.executable, "-m", "shoal", "sql", *arguments]
    return subprocess.run(command, capture_output=True, timeout=120, check=False, **options)


def test_the_commands_csv_holds_no_formula(served_books):
    statement = "SELECT title, -1, ' @x' \"+\", '-2' b, blurb FROM books WHERE pages IS NULL"
    out = shoal_sql(served_books, statement, "--format", "csv").stdout.decode()
    assert list(csv.reader(io.StringIO(out, newline=""))) == [
        ["title", "'-1", "'+", "b", "blurb"],
        ["'=1+1", "-1", "' @x", "'-2", 'Tab\there, "quoted"\nand broken'],
    ]


def test_a_script_stops_at_its_first_error(served_books):
    script = b"-- a script\nSELECT ';\n' a; SELECT\n2 b;\nSELECT x; SELECT 3"
    done = shoal_sql(served_books, "--format", "json", input=script)
    assert [json.loads(line)["rows"] for line in done.stdout.splitlines()] == [[[";\n"]], [[2]]]
    assert (done.returncode, done.stderr) == (1, b"shoal: there is no column [x]\n")


def test_the_prompt_goes_on_after_an_error(served_books):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"SELECT x;\nSELECT COUNT(*) * 11\nFROM books;\nexit\n")
    done = shoal_sql(served_books, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, b"no column [x]" in done.stderr) == (0, True)
    assert b"\n44 " in done.stdout


def test_sqlglot_is_imported_only_for_sql():
    code = "import sys, shoal._exports, shoal._rest.dispatch; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
