"""Bad statements get an error that names the cause, and none crashes or hangs."""

import random
import re

import pytest

import shoal
from tests.sql import generate


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("", "empty"),
        ("SELECT 'open", "never closed"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT", "missing after [SELECT]"),
        ("SELECT pages, FROM books", "missing after [,]"),
        ("SELECT pages FROM books ORDER BY pages,", "missing after [,]"),
        ("SELECT 1 IN (1, )", "missing after [,]"),
        ("SELECT pages\nFROM books WHERE pages > = 1", "line 2:"),
        ("SELECT 1 FROM events-2025", "double quotes"),
        ("DELETE FROM books", "[DELETE]"),
        ("WITH a AS (SELECT 1) SELECT * FROM a", "[WITH]"),
        ("SELECT 1 FROM books a LEFT JOIN books b ON a.pages = b.pages", "joins"),
        ("SELECT 1 FROM books, library", "joins"),
        ("SELECT 1 UNION SELECT 2", "UNION"),
        ("SELECT * FROM (SELECT 1)", "subqueries"),
        ("SELECT SUM(pages) OVER () FROM books", "window functions"),
        ("SELECT 1 FROM books GROUP BY ROLLUP(pages)", "[ROLLUP]"),
        ("SELECT 1 FROM books GROUP BY ALL", "[ALL]"),
        ("SELECT SUM(DISTINCT pages) FROM books", "SUM(DISTINCT)"),
        ("SELECT CAST(1 AS TIME)", "[TIME]"),
        ("SELECT CAST(1 AS DECIMAL(5, 2))", "precision"),
        ("SELECT CAST(128 AS BYTE)", "128 as BYTE"),
        ("SELECT 0x10", "runs into a word"),
        ("SELECT `pages` FROM books", "backquotes"),
        ("SELECT {d '2024-01-01'}", "braces"),
        ("SELECT TRIM(BOTH 'x' FROM 'xax')", "FROM inside TRIM"),
        ("SELECT 1 & 2", "BITWISEAND"),
        ("SELECT reviews.stars FROM books", "nested fields"),
        ("SELECT page FROM books", "is [pages] meant"),
        ("SELECT author FROM books", "is an object"),
        ("SELECT tags FROM books", "field_multi_value_leniency"),
        ("SELECT title, COUNT(*) FROM books", "[title] must be in GROUP BY"),
        ("SELECT COUNT(*) FROM books ORDER BY pages", "[pages] must be in GROUP BY"),
        ("SELECT 1 FROM books WHERE COUNT(*) > 1", "HAVING"),
        ("SELECT MAX(MIN(pages)) FROM books", "another aggregate"),
        ("SELECT DISTINCT writer FROM books ORDER BY pages", "must be selected"),
        ("SELECT pages FROM books ORDER BY 2", "ORDER BY 2"),
        ("SELECT SUM(writer) FROM books", "SUM needs a number"),
        ("SELECT 1 FROM books WHERE writer = 1", "[writer]"),
        ("SELECT 1 FROM books WHERE pages", "needs a boolean"),
        ("SELECT 1 FROM books WHERE date > 'soon'", "soon"),
        ("SELECT 1 FROM books WHERE MATCH(blurb, 'a', 'colour=red')", "colour"),
        ("SELECT 1 FROM books WHERE title RLIKE '('", "regular expression"),
        ("SELECT MATCH(blurb, 'a') FROM books", "belong in WHERE"),
        ("SELECT INTERVAL 1 DAY", "INTERVAL"),
        ("SELECT ABS(1, 2)", "ABS takes 1"),
        ("SELECT 1 LIMIT -1", "negative"),
        ("SELECT 1e999", "1e999"),
        ("SELECT ?", "0 parameter"),
        ("SELECT '\ud800'", "Unicode"),
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, "nested", id="parentheses"),
        pytest.param("SELECT " + "NOT " * 5000 + "TRUE", "nested", id="prefixes"),
        pytest.param("SELECT 1" + " + 1" * 5000, "nested", id="chain"),
        pytest.param("SELECT " + "NULLIF(" * 30 + "1" + ", 2)" * 30, "too large", id="doubling"),
        pytest.param("SELECT 1" + " " * 500_000, "500,000 characters", id="length"),
    ],
)
def test_a_refusal_names_its_cause(books, statement, named):
    with pytest.raises(shoal.BadRequest, match=f"(?i){re.escape(named)}"):
        books.sql(statement)


def test_a_table_must_exist(books):
    for name in ("bookz", '"z*"'):
        with pytest.raises(shoal.IndexNotFound):
            books.sql(f"SELECT 1 FROM {name}")


@pytest.mark.parametrize("value", [[1], {"a": 1}, b"x", float("nan"), 1j, "\ud800"])
def test_a_parameter_is_one_plain_value(books, value):
    with pytest.raises(shoal.BadRequest):
        books.sql("SELECT ?", [value])


SPLICED = """( ) , . * ? ' " ; :: || - NULL NOT AS IN IS BY ALL DISTINCT CASE END FROM TOP
    OFFSET LIMIT INTERVAL DAYS ESCAPE FILTER 0 -1 1e308 9223372036854775807 '' '%' [ ] { } : ! ~
    _id _index SCORE() COUNT(*) NOW() MATCH( QUERY( HISTOGRAM( DATE_ADD( DATE_FORMAT(
    PERCENTILE( SHOW 退 /* --"""
STARTS = [
    "SELECT SCORE(), t FROM src WHERE MATCH(t, 'pay', 'operator=and') OR QUERY('k:a*') LIMIT 3",
    "SELECT HISTOGRAM(d, INTERVAL 2 HOURS) h, PERCENTILE(x, 95) FROM src s GROUP BY h",
    "SELECT TOP 2 s.*, DATE_FORMAT(NOW() - 2 * INTERVAL 1 DAY, '%Y'), 1::INT FROM src AS s",
    "SHOW COLUMNS FROM LIKE 's%' ESCAPE '!'",
]


@pytest.fixture(scope="module")
def small():
    with shoal.open() as db:
        index = db.create_index("src", mappings={"properties": generate.PROPERTIES})
        index.bulk(generate.row(random.Random(id), id) for id in range(8))
        index.refresh()
        yield db


@pytest.mark.parametrize("seed", range(5))
def test_mutated_statements_are_answered_or_refused(small, seed):
    rng, answered = random.Random(seed), 0
    statements = generate.Statements(rng)
    for _ in range(200):
        text = rng.choice([statements.render(statements.select())[0], rng.choice(STARTS)])
        words = re.findall(r"'[^']*'|\w+|[<>=|:]+|\S", text)
        for _ in range(rng.choice([1, 1, 2, 4])):
            at = rng.randrange(len(words))
            new = rng.choice([SPLICED.split(), words])
            words[at : at + rng.randrange(2)] = rng.choices(new, k=rng.randrange(2))
        text = " ".join(words)
        params = rng.choices([1, -2.5, "a", None, True, "2024-01-01"], k=words.count("?"))
        try:
            small.sql(text, params).to_numpy()
            answered += 1
        except (shoal.BadRequest, shoal.IndexNotFound):
            pass
        except Exception as error:
            pytest.fail(f"{error!r} from {text!r} with {params}")
    assert 0 < answered < 200
