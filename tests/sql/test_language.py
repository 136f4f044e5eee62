"""What is particular to Elasticsearch's dialect, and so has no peer to be compared with."""

from datetime import UTC, datetime, timedelta

import pytest

import shoal


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("expression", "type", "value"),
    [
        ("7 / 2 + 7 % 4", "long", 6),
        ("7 / 2.0", "double", 3.5),
        ("1 / 0", "long", None),
        ("-9223372036854775808", "long", -(2**63)),
        (".5 + 1e2", "double", 100.5),
        ("1 IS DISTINCT FROM NULL", "boolean", True),
        ("ABS(" * 32 + "-1" + ")" * 32, "long", 1),
        ("NULL", "null", None),
        ("NULL <=> NULL", "boolean", True),
        ("'12'::INT + CONVERT('3', SQL_BIGINT)", "long", 15),
        ("CAST(2.5 AS INTEGER)", "integer", 3),
        ("CAST(127 AS BYTE)", "byte", 127),
        ("CAST('1.5' AS DOUBLE PRECISION)", "double", 1.5),
        ("CASE WHEN 1 = 2 THEN CAST(LCASE('x') AS INT) ELSE 5 END", "integer", 5),
        ("CEIL(1.2) + FLOOR(-1.2)", "long", 0),
        ("ROUND(1234.567, 2)", "double", 1234.57),
        ("TRUNCATE(1299, -2)", "long", 1200),
        ("POWER(2, 10) + SQRT(9) + LOG10(100) + LOG(E()) + COS(PI())", "double", 1029),
        ("LENGTH('ab  ') * 10 + CHAR_LENGTH('ab  ')", "long", 24),
        ("BIT_LENGTH('退')", "integer", 24),
        ("POSITION('c' IN 'abc') + POSITION('b', 'abc') + LOCATE('a', 'aba', 2)", "long", 8),
        ("INSERT('shell', 3, 2, 'oa')", "keyword", "shoal"),
        ("CHAR(ASCII('a') + 1) || SPACE(2) || 'it''s\\'", "keyword", "b  it's\\"),
        ("IFNULL(NULL, 'x')", "keyword", "x"),
        ("IIF(1 > 2, 'x')", "keyword", None),
        ("DATE '2024-01-31' + INTERVAL 1 MONTH", "date", at("2024-02-29")),
        ("2 * INTERVAL '3' HOURS + '2024-01-01'", "datetime", at("2024-01-01T06")),
        ("'2024-01-01' - INTERVAL -1 DAY", "datetime", at("2024-01-02")),
        ("DATE_ADD('weeks', -1, '2024-01-08')", "datetime", at("2024-01-01")),
        ("DATE_DIFF('years', '2023-12-31', '2024-01-01')", "long", 1),
        ("DATE_PART('dw', '2024-03-10')", "integer", 1),
        ("WEEK('2023-12-31') * 10 + WEEK('2024-01-07')", "long", 12),
        ("DATETIME_FORMAT('2024-03-10T05:06:07', 'yyyy/MM HH')", "keyword", "2024/03 05"),
        ("DATE_FORMAT('2024-03-10T05:06:07', '%Y-%m at %i%%')", "keyword", "2024-03 at 06%"),
        ("DATETIME_PARSE('10/03/2024', 'dd/MM/yyyy')", "datetime", at("2024-03-10")),
        ("HISTOGRAM(-1, 5)", "long", -5),
        ("HISTOGRAM(DATE '2024-05-20', INTERVAL 3 MONTHS)", "date", at("2024-04-01")),
        ("CURRENT_TIMESTAMP = NOW() AND TODAY() <= NOW()", "boolean", True),
    ],
)
def test_constants(books, expression, type, value):
    found = books.sql(f"SELECT {expression}")
    assert (found.columns, found.types, found.rows) == ([expression], [type], [[value]])


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("title LIKE '%Dune'", "12"),
        ("title NOT LIKE '%of%'", "134"),
        ("title RLIKE '.*[a-z] of .*'", "2"),
        ("title = 'Children of Dune'", "2"),
        ("title = 'dune'", ""),
        ("blurb LIKE 'A% planet'", "13"),
        ("blurb LIKE '%\"_and%'", "4"),
        ("MATCH(blurb, 'DESERT ocean')", "123"),
        ("MATCH(blurb, 'desert planet', 'operator=and')", "1"),
        ("MATCH('title^2,blurb', 'solaris tab')", "34"),
        ("NOT MATCH(title, 'dune') AND pages > 1", "3"),
        ("QUERY('title:dune AND pages:>420') OR pages = 204", "23"),
        ("QUERY('desert planet', 'default_field=blurb;default_operator=and')", "1"),
        ("price = 1.1", "2"),
        ("COALESCE(price, 0) = 1.1", "2"),
        ("IIF(price = 1.1, 1, 0) = 1", "2"),
        ("pages = '412' OR pages = 100000 OR pages IN (204.5, 70000)", "1"),
        ("date > NOW() - INTERVAL 30 DAYS", ""),
        ("date < 'now-1d/d'", "12"),
        ("date = '1965-08-01'", ""),
        ("date >= '1965-08-01 20:30:00'", "12"),
        ("@seen = '2024-03-10'", "1"),
        ("new", "2"),
        ("NOT new", "1"),
        ("host = '10.0.0.1'", "1"),
        ("tags = 'sand'", "1"),
        ("b.author.name = 'Lem' OR writer IS NULL", "34"),
        ("_id IN ('1', '3') AND _id <> '3' AND _index = 'books'", "1"),
    ],
)
def test_conditions(books, condition, ids):
    found = books.sql(f"SELECT _id FROM library AS b WHERE {condition} ORDER BY _id")
    assert "".join(id for (id,) in found) == ids


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        ("SELECT TOP 1 price, host, @seen FROM books", [[9.99, "10.0.0.1", at("2024-03-10")]]),
        ("SELECT pages / 100 AS p FROM books WHERE p = 2 -- short", [[2]]),
        ('select "title" from "boo*" order by 1 desc limit 1;', [["Solaris"]]),
        ("SELECT MIN(price), MAX(writer), MIN(new) FROM books", [[1.1, "Lem", False]]),
        ("SELECT price FROM books GROUP BY 1 HAVING price = 1.1", [[1.1]]),
        ("SELECT SUM(pages), COUNT(*), MAX(date) FROM books WHERE 1 = 0", [[None, 0, None]]),
        (
            "SELECT NULL, COUNT(NULL), MIN(NULL), SUM(NULL) FROM books GROUP BY 1",
            [[None, 0, None, None]],
        ),
        ("SELECT pages FROM books LIMIT ALL OFFSET 2", [[204], [None]]),
        ("SELECT PERCENTILE(pages, 50), COUNT(DISTINCT writer) FROM books", [[412, 2]]),
        ("SELECT SUM(IIF(MATCH(blurb, 'planet'), pages, 0)) FROM books", [[616]]),
        (
            "SELECT writer AS w, SUM(pages) AS pages FROM books GROUP BY w HAVING pages > 300",
            [["Herbert", 856]],
        ),
        ("SELECT DISTINCT COUNT(*) FROM books GROUP BY writer ORDER BY 1", [[1], [2]]),
        (
            "SELECT HISTOGRAM(pages, 200) h, COUNT(*) FROM books GROUP BY h",
            [[None, 1], [200, 1], [400, 2]],
        ),
        (
            "SELECT HISTOGRAM(date, INTERVAL 6 HOURS) h FROM books WHERE NOT new GROUP BY h",
            [[at("1965-08-01T18")]],
        ),
        ("SELECT tags, COUNT(*) FROM books GROUP BY 1", [[None, 3], ["classic", 1], ["sand", 1]]),
        (
            "SHOW TABLES",
            [["shoal", "books", "TABLE", "INDEX"], ["shoal", "library", "VIEW", "ALIAS"]],
        ),
        ("SHOW TABLES LIKE 'l_b%'", [["shoal", "library", "VIEW", "ALIAS"]]),
        ('SHOW TABLES "b*"', [["shoal", "books", "TABLE", "INDEX"]]),
        ("SHOW FUNCTIONS LIKE 'SU_'", [["SUM", "AGGREGATE"]]),
    ],
)
def test_statements(books, statement, rows):
    assert books.sql(statement).rows == rows


def test_describe_lists_every_field(books):
    described = books.sql("DESCRIBE books")
    assert described.columns == ["column", "type", "mapping"]
    assert described.rows == books.sql("SHOW COLUMNS FROM library").rows
    assert {name: (type, mapping) for name, type, mapping in described}.items() >= {
        "author": ("STRUCT", "object"),
        "date": ("TIMESTAMP", "datetime"),
        "pages": ("SMALLINT", "short"),
        "title.raw": ("VARCHAR", "keyword"),
    }.items()


def test_star_leaves_out_objects_and_sub_fields(books):
    found = books.sql("SELECT * FROM books", field_multi_value_leniency=True)
    expected = "@seen author.name blurb date host new pages price tags title writer"
    assert " ".join(found.columns) == expected
    assert found.rows[0][8:] == ["sand", "Dune", "Herbert"]


def test_scores_are_those_of_the_search(books):
    hits = books["books"].search({"match": {"blurb": "desert planet"}}, filter="pages:>300").hits
    found = books.sql(
        "SELECT _id, SCORE() s FROM books WHERE MATCH(blurb, ?) AND pages > 300 ORDER BY s DESC",
        ["desert planet"],
    )
    assert len(hits) == 2
    assert found.rows == [[hit.id, pytest.approx(hit.score)] for hit in hits]


def test_the_time_zone_reads_groups_and_shows_dates(books):
    statement = """SELECT HISTOGRAM(date, INTERVAL 1 DAY) AS day, MAX(HOUR(date)) FROM books
        WHERE date BETWEEN '1965-08-02' AND ? GROUP BY day"""
    ((day, hour),) = books.sql(statement, [datetime(1965, 8, 2, 4, 30)], time_zone="Asia/Shanghai")
    assert (day.isoformat(), hour) == ("1965-08-02T00:00:00+08:00", 4)


def test_now_moves_while_the_plan_is_kept(db):
    statement = "SELECT COUNT(*) FROM t WHERE at BETWEEN NOW() - INTERVAL 30 DAYS AND NOW()"
    db["t"].put({"at": datetime.now(UTC) - timedelta(days=31)}, refresh=True)
    assert db.sql(statement).rows == [[0]]
    db["t"].put({"at": datetime.now(UTC)}, refresh=True)
    assert db.sql(statement).rows == [[1]]


def test_types_that_differ_between_indices(db):
    db["t-1"].put({"n": 3, "s": 1}, refresh=True)
    db["t-2"].put({"n": 0.5, "s": "x"}, refresh=True)
    assert db.sql('SELECT n, SUM(n / 2) FROM "t-*" GROUP BY n').rows == [[0.5, 0.25], [3, 1.5]]
    with pytest.raises(shoal.BadRequest, match=r"\[s\] has different types"):
        db.sql('SELECT s FROM "t-*"')


def test_an_alias_filters(db):
    db["t"].bulk([{"n": 1}, {"n": 2}])
    db.request("PUT", "/t/_alias/large", {"filter": {"range": {"n": {"gt": 1}}}})
    db["t"].refresh()
    assert db.sql("SELECT SUM(n) FROM large").rows == [[2]]


def test_text_that_is_not_indexed_is_still_read(db):
    notes = db.create_index("t", mappings={"properties": {"s": {"type": "text", "index": False}}})
    notes.bulk([{"s": "one"}, {"s": "two"}, {}])
    notes.refresh()
    assert db.sql("SELECT s FROM t WHERE s LIKE 'o%' OR s IS NULL").rows == [["one"], [None]]


def test_text_that_cannot_be_read_whole_is_an_error(db):
    db.create_index("t", mappings={"properties": {"s": {"type": "text"}}})
    db["t"].put({"s": ["one", "two"]}, refresh=True)
    statement = "SELECT COUNT(*) FROM t WHERE s LIKE 'o%'"
    assert db.sql(statement, field_multi_value_leniency=True).rows == [[1]]
    with pytest.raises(shoal.BadRequest, match="several values"):
        db.sql(statement)
    db.create_index(
        "u", mappings={"_source": {"enabled": False}, "properties": {"s": {"type": "text"}}}
    )
    db["u"].put({"s": "one"}, refresh=True)
    with pytest.raises(shoal.BadRequest, match="source"):
        db.sql("SELECT COUNT(*) FROM u WHERE s LIKE 'o%'")


def test_whole_numbers_keep_every_digit(db):
    large = 2**62 + 1
    db["t"].bulk([{"n": large}, {"n": 2}, {"n": large - 2, "last": True}])
    db["t"].refresh()
    assert db.sql("SELECT MAX(n) FROM t").rows == [[large]]
    assert db.sql("SELECT SUM(n), AVG(n) > 2 FROM t WHERE last IS NULL").rows == [[large + 2, True]]
    assert db.sql("SELECT AVG(n) > 2, MIN(n) FROM t").rows == [[True, 2]]
    with pytest.raises(shoal.BadRequest):
        db.sql("SELECT SUM(n) FROM t")


def test_the_source_is_read_only_where_the_sub_field_is_missing(db):
    """Reading it would fail for the first document, which has several values."""
    db["t"].bulk([{"s": ["one", "two"]}, {"s": "t" + "o" * 300}, {"s": "three"}])
    db["t"].refresh()
    assert db.sql("SELECT COUNT(*) FROM t WHERE s LIKE 't%o'").rows == [[2]]


def test_an_array_that_the_sub_field_holds_in_part_is_not_passed_over(db):
    keyword = {"type": "keyword", "ignore_above": 256}
    db.create_index("t", mappings={"properties": {"s": {"type": "text", "fields": {"k": keyword}}}})
    db["t"].put({"s": ["one", "t" + "o" * 300]}, refresh=True)
    with pytest.raises(shoal.BadRequest, match="several values"):
        db.sql("SELECT COUNT(*) FROM t WHERE s LIKE 't%o'")
