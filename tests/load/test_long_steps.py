"""Reads whose time goes into one step: a long list in the request, or one document's values."""

import time

import pytest

import shoal
from shoal._core.cancel import Cancellable
from shoal._sql import statements
from shoal._sql.binder import Binder
from shoal._sql.dialect import ElasticsearchSql, Respelling
from shoal._sql.lowering import over_columns
from shoal._sql.schema import NO_TABLE
from shoal._sql.select import bind_select
from shoal._sql.stoppable import make_stoppable
from shoal._sql.terms import literal, term
from tests.load.heavy import PATIENCE, error_of, reads, until

MANY = 20_000
POINTS = [[n / 1000, 1] for n in range(MANY)]
PERCENTS = {"field": "v", "percents": [n / 1000 for n in range(100_000)]}
PATTERNS = [f"*q{n}*" for n in range(100_000)]
LONG_TEXT = {"repeat": ["a", 1_000_000]}


def aggs(**named):
    return {"size": 0, "aggs": named}


def in_each_value(below):
    return aggs(a={"terms": {"field": "v", "size": MANY}, "aggs": {"b": below}})


def in_each_row(function, *arguments):
    """The rows differ in one argument, so no result is remembered."""
    call = {function: [*arguments, {"field": "n"}]}
    return {"query": {"expression": {"lt": [call, 0]}}}


SEARCHES = {
    "percents": aggs(a={"percentiles": PERCENTS | {"tdigest": {"compression": 10_000}}}),
    "exact percents": aggs(a={"percentiles": PERCENTS | {"exact": True}}),
    "distances": {"sort": {"_geo_distance": {"g": POINTS}}},
    "values times values": in_each_value({"extended_stats": {"field": "v"}}),
    "values times ranges": in_each_value(
        {"range": {"field": "v", "ranges": [{"from": n, "to": n + 1} for n in range(2)]}}
    ),
    "field patterns": {"query": {"multi_match": {"query": "1", "fields": PATTERNS}}},
    "pipelines": aggs(
        a={"histogram": {"field": "v", "interval": 1}},
        **{f"p{n}": {"stats_bucket": {"buckets_path": "a>_count"}} for n in range(8000)},
    ),
    "long strings": in_each_row("locate", "b", LONG_TEXT),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("long_steps")
    with shoal.open(path) as db:
        index = db.create_index("a", mappings={"properties": {"g": {"type": "geo_point"}}})
        index.put({"v": list(range(MANY)), "g": POINTS} | {f"f{n}": n for n in range(900)})
        index.bulk({"n": n} for n in range(4000))
    return path


@pytest.mark.parametrize("name", SEARCHES)
def test_a_timeout_ends_a_long_step(db, pool, name):
    body = SEARCHES[name] | {"timeout": "500ms"}
    assert pool.submit(db.request, "POST", "/a/_search", body).result(PATIENCE)["timed_out"]


@pytest.mark.parametrize("name", SEARCHES)
def test_a_cancellation_ends_a_long_step(db, pool, name):
    search = pool.submit(db.request, "POST", "/a/_search", SEARCHES[name])
    [id] = until(lambda: reads(db))
    time.sleep(0.5)
    db.request("POST", f"/_tasks/{id}/_cancel")
    assert error_of(search) == (400, "task_cancelled_exception")


STATEMENT = "SELECT " + ", ".join(f"1 + {n}" for n in range(1000))


def expired():
    return Cancellable("node", "indices:data/read/sql", "", "", timeout=0)


def test_a_stopped_statement_is_not_tokenized_to_its_end():
    tokenizer = ElasticsearchSql().tokenizer()
    make_stoppable(tokenizer, ElasticsearchSql().parser())
    with expired(), pytest.raises(Exception, match="tokenizing"):
        tokenizer.tokenize(STATEMENT)
    assert not tokenizer.tokens


@pytest.mark.parametrize("stage", ["all", "respelling", "parsing", "binding", "lowering"])
def test_each_stage_of_compiling_sql_stops(stage):
    dialect = ElasticsearchSql()
    tokens, parser = dialect.tokenize(STATEMENT), dialect.parser()
    make_stoppable(dialect.tokenizer(), parser)
    tree = statements.parse(STATEMENT).tree
    added = term("add", "long", term("column", "long", 0), literal(1))
    work = {
        "all": lambda: statements.parse(f"{STATEMENT}, 0"),
        "respelling": lambda: Respelling(tokens, STATEMENT),
        "parsing": lambda: parser.parse(tokens, STATEMENT),
        "binding": lambda: bind_select(tree, Binder(NO_TABLE, [], [], "Z", lambda _: None)),
        "lowering": lambda: over_columns(added),
    }[stage]
    with expired(), pytest.raises(shoal.Error) as stopped:
        work()
    assert stopped.value.type == "timeout_exception"


def test_aliases_cannot_multiply_a_statement_without_bound(db):
    doubled = ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(15))
    with pytest.raises(shoal.BadRequest, match="too large"):
        db.sql(f"SELECT n AS a0, {doubled}{', a15' * 1000} FROM a")


def test_a_computed_setting_is_short(db):
    with pytest.raises(shoal.BadRequest, match="computed setting of QUERY may have 1024"):
        db.sql("SELECT n FROM a WHERE QUERY('n:1', REPEAT(' ', 900000))")
    assert len(db.sql("SELECT n FROM a WHERE QUERY('n:1', REPEAT(' ', 1024))").rows) == 1
