import json

import pytest

import shoal


def simulated(db, processors, source, query=""):
    body = {"pipeline": {"processors": processors}, "docs": [{"_source": source}]}
    return db.request("POST", f"/_ingest/pipeline/_simulate?{query}", body)["docs"][0]


def store(db, id, *processors, **rest):
    db.request("PUT", f"/_ingest/pipeline/{id}", {"processors": processors, **rest})


def setting(field, value):
    return {"set": {"field": field, "value": value}}


# The processor, its options beside `field: a`, and the value of `a` before and after.
CONVERSIONS = [
    ("lowercase", {}, ["Ab", "É"], ["ab", "é"]),
    ("uppercase", {}, "straße", "STRASSE"),
    ("trim", {}, " \ta\u00a0\n", "a\u00a0"),
    ("split", {"separator": ","}, ",a,,b,,", ["", "a", "", "b"]),
    ("split", {"separator": "(,)", "preserve_trailing": True}, "a,", ["a", ""]),
    ("split", {"separator": ""}, "ab", ["a", "b"]),
    ("join", {"separator": "-"}, ["a", 1, True], "a-1-true"),
    ("gsub", {"pattern": r"(\d)(?<x>\d)", "replacement": r"${x}$10\$"}, "a12", "a210$"),
    ("gsub", {"pattern": r"\Q.\E", "replacement": r"\\"}, "a.b", "a\\b"),
    ("gsub", {"pattern": "b.*", "replacement": "_"}, "abc\r\n", "a_\r\n"),
    ("gsub", {"pattern": "(?s:a.).", "replacement": "_"}, "a\r\ra\rb", "a\r\r_"),
    ("gsub", {"pattern": r"[$.]|b$", "replacement": "_"}, "$b.b\r\n", "_b__\r\n"),
    ("gsub", {"pattern": "(?m)^|$", "replacement": "_"}, "a\r\nb", "_a_\r\n_b_"),
    ("gsub", {"pattern": r"a\Z|b\z", "replacement": "_"}, ["a\n", "b\n"], ["_\n", "b\n"]),
    ("split", {"separator": r"\R|[\h]|\0101"}, "a\r\nb\u00a0cAd", ["a", "b", "c", "d"]),
    ("gsub", {"pattern": "a*", "replacement": "-"}, "baaaé", "-b--é-"),
    ("gsub", {"pattern": r"[\p{L}&&[^a]]", "replacement": "_"}, "aé1b", "a_1_"),
    ("gsub", {"pattern": r"\b", "replacement": "|"}, "ab é", "|ab| é"),
    ("gsub", {"pattern": "(?x) a # [(\n .", "replacement": "_"}, "a\u2028ab", "a\u2028_"),
    ("gsub", {"pattern": "(?m)^.|$", "replacement": "_"}, "a\x85b\n", "__\x85__\n_"),
    (
        "gsub",
        {"pattern": r"^(\w+\s?)*$", "replacement": "_"},
        "a word " * 9 + ".",
        "a word " * 9 + ".",
    ),
    ("convert", {"type": "integer"}, ["+7", "-0x1F", 3], [7, -31, 3]),
    ("convert", {"type": "long"}, "9007199254740993", 9007199254740993),
    ("convert", {"type": "float"}, "1.23456789", 1.2345679),
    ("convert", {"type": "double"}, "1e3", 1000.0),
    ("convert", {"type": "boolean"}, "TRUE", True),
    ("convert", {"type": "string"}, [1.5, False], ["1.5", "false"]),
    ("convert", {"type": "ip"}, "::1", "::1"),
    ("convert", {"type": "auto"}, ["false", "5", "0.5", "x", 7], [False, 5, 0.5, "x", 7]),
    ("convert", {"type": "auto"}, ["1234567.89", "1e3"], [1234567.89, 1000.0]),
    ("convert", {"type": "auto"}, ["5d", "9" * 20, "1e999"], ["5d", "9" * 20, "1e999"]),
    ("bytes", {}, "1.5kb", 1536),
    ("json", {}, '{"b": [1]}', {"b": [1]}),
    ("json", {"strict_json_parsing": False}, '12 "more"', 12),
    ("json", {"allow_duplicate_keys": True}, '{"b": 1, "b": 2}', {"b": 2}),
    ("append", {"value": ["x", "y"]}, "x", ["x", "x", "y"]),
    ("append", {"value": ["x", True], "allow_duplicates": False}, ["x", 1], ["x", 1, True]),
    ("set", {"value": 2, "override": False}, 1, 1),
    ("set", {"value": 2, "override": False}, None, 2),
    ("set", {"value": "{{missing}}", "ignore_empty_value": True}, 1, 1),
    ("set", {"value": {"k": ["{{{a}}}", "{{a}}"]}}, 'x"', {"k": ['x"', 'x\\"']}),
    ("set", {"value": "{{a.1.b}}"}, [0, {"b": 5}], "5"),
    ("rename", {"target_field": "a.b"}, 1, {"b": 1}),
    ("foreach", {"processor": {"trim": {"field": "_ingest._value"}}}, [" x", "y "], ["x", "y"]),
    ("foreach", {"processor": {"uppercase": {"field": "_ingest._key"}}}, {"k": 1}, {"K": 1}),
]


@pytest.mark.parametrize(("kind", "options", "before", "after"), CONVERSIONS)
def test_a_processor_changes_its_field(local_db, kind, options, before, after):
    source = simulated(local_db, [{kind: {"field": "a", **options}}], {"a": before})["doc"][
        "_source"
    ]
    assert json.dumps(source) == json.dumps({"a": after})


@pytest.mark.parametrize(
    ("processor", "after"),
    [
        ({"remove": {"field": ["a.x", "j"]}}, {"a": {"y": 2}}),
        ({"remove": {"keep": "a.y"}}, {"a": {"y": 2}}),
        ({"set": {"field": "j", "copy_from": "a.y"}}, {"a": {"x": 1, "y": 2}, "j": 2}),
        (
            {"rename": {"field": "a.x", "target_field": "j", "override": True}},
            {"a": {"y": 2}, "j": 1},
        ),
        ({"json": {"field": "j", "add_to_root": True}}, {"a": {"x": 3}, "j": 0}),
        (
            {"json": {"field": "j", "add_to_root": True, "add_to_root_conflict_strategy": "merge"}},
            {"a": {"x": 3, "y": 2}, "j": 0},
        ),
    ],
)
def test_processors_that_touch_several_fields(local_db, processor, after):
    before = {"a": {"x": 1, "y": 2}, "j": '{"a": {"x": 3}, "j": 0}'}
    assert simulated(local_db, [processor], before)["doc"]["_source"] == after


@pytest.mark.parametrize(
    ("options", "given", "expected"),
    [
        ({"formats": ["UNIX"]}, 1.5, "1970-01-01T00:00:01.500Z"),
        ({"formats": ["yyyy/MM", "UNIX_MS"]}, "86400000", "1970-01-02T00:00:00.000Z"),
        ({"formats": ["TAI64N"]}, "4000000050d506482dbdf024", "2012-12-22T01:00:46.767Z"),
        ({"formats": ["ISO8601"], "output_format": "HH"}, "2024-05-01T08:00:00+02:00", "06"),
        ({"formats": ["MMM d"], "output_format": "MM-dd"}, "Mar 5", "03-05"),
        (
            {"formats": ["yyyy/MM/dd HH:mm"], "timezone": "Asia/Shanghai"},
            "2024/05/01 08:30",
            "2024-05-01T08:30:00.000+08:00",
        ),
    ],
)
def test_dates(local_db, options, given, expected):
    done = simulated(local_db, [{"date": {"field": "a", **options}}], {"a": given})
    assert done["doc"]["_source"]["@timestamp"] == expected


@pytest.mark.parametrize(
    ("kind", "options", "value"),
    [
        ("convert", {"type": "integer"}, "2147483648"),
        ("convert", {"type": "integer"}, "1_0"),
        ("convert", {"type": "double"}, "nan"),
        ("convert", {"type": "float"}, "1e39"),
        ("trim", {}, 1),
        ("trim", {}, None),
        ("join", {"separator": ""}, "x"),
        ("json", {}, '{"b": 1, "b": 2}'),
        ("json", {}, "[" * 100_000),
        ("json", {}, "NaN"),
        ("date", {"formats": ["yyyy"]}, "soon"),
        ("foreach", {"processor": {"drop": {}}}, 1),
        ("rename", {"target_field": "a"}, 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_that_does_not_fit_names_its_field(local_db, kind, options, value):
    error = simulated(local_db, [{kind: {"field": "a", **options}}], {"a": value})["error"]
    assert error["type"] == "illegal_argument_exception"
    assert "[a]" in error["reason"]


@pytest.mark.parametrize(
    ("processor", "named"),
    [
        ({"grok": {}}, "grok"),
        ({"drop": {"if": "ctx.a == 1"}}, "Painless"),
        ({"set": {"field": "a"}}, "value"),
        ({"set": {"field": "a", "value": "{{#b}}"}}, "#b"),
        ({"trim": {"field": "a", "colour": 1}}, "colour"),
        ({"trim": {"field": "a", "on_failure": []}}, "on_failure"),
        ({"convert": {"field": "a", "type": "short"}}, "short"),
        ({"split": {"field": "a", "separator": "("}}, "separator"),
        ({"gsub": {"field": "a", "pattern": "x", "replacement": "$1"}}, "replacement"),
        ({"date": {"field": "a", "formats": ["yyyy"], "locale": "de"}}, "locale"),
    ],
)
def test_a_bad_pipeline_is_refused_when_it_is_stored(local_db, processor, named):
    with pytest.raises(shoal.BadRequest, match=named):
        store(local_db, "p", processor)


def test_on_failure_is_told_what_failed_and_the_pipeline_goes_on(local_db):
    told = setting("why", "{{_ingest.on_failure_processor_tag}}: {{_ingest.on_failure_message}}")
    processors = [
        {"fail": {"message": "no {{a}}", "tag": "guard", "on_failure": [told]}},
        {"remove": {"field": "missing", "ignore_failure": True}},
        setting("b", 2),
    ]
    done = simulated(local_db, processors, {"a": 1})
    assert done["doc"]["_source"] == {"a": 1, "why": "guard: no 1", "b": 2}
    steps = simulated(local_db, processors, {}, "verbose=true")["processor_results"]
    assert [step["status"] for step in steps] == ["error", "success", "error_ignored", "success"]


def test_named_default_and_final_pipelines(db):
    for name in ("named", "default", "final"):
        store(db, name, {"append": {"field": "ran", "value": "{{_ingest.pipeline}}"}})
    settings = {"default_pipeline": "default", "final_pipeline": "final"}
    db.request("PUT", "/_template/t", {"index_patterns": "log*", "settings": settings})
    logs = db["logs"]
    logs.put({}, id=1)
    logs.bulk([{"id": 2}], id_field="id", pipeline="named")
    logs.put({}, id=3, pipeline="_none")
    for _ in range(2):
        logs.update(4, {"n": 1}, doc_as_upsert=True)
    ran = [logs.get(id).source["ran"] for id in (1, 2, 3, 4)]
    assert ran == [["default", "final"], ["named", "final"], ["final"], ["default", "final"]]
    with pytest.raises(shoal.BadRequest, match="logs"):
        db.request("DELETE", "/_ingest/pipeline/final")
    with pytest.raises(shoal.BadRequest, match="absent"):
        logs.bulk([{}], pipeline="absent", on_error=pytest.fail)


def test_a_pipeline_redirects_drops_and_refuses_within_a_bulk(db):
    monthly = {"field": "at", "index_name_prefix": "m-", "date_rounding": "M"}
    store(
        db,
        "p",
        {"remove": {"field": "keep", "on_failure": [{"drop": {}}]}},
        {"date_index_name": monthly | {"date_formats": ["ISO8601"]}},
        setting("_id", "{{at}}"),
    )
    days = ["2024-01-31", "2024-02-02", "never"]
    refusals = []
    documents = [{"at": "2024-03-01"}, *({"at": day, "keep": 1} for day in days)]
    db["in"].bulk(documents, pipeline="p", refresh=True, on_error=refusals.append)
    assert [refusal.line for refusal in refusals] == [4]
    assert {(s.index, s.docs) for s in db.shards() if s.primary} == {
        ("m-2024-01-01", 1),
        ("m-2024-02-01", 1),
    }
    assert db["m-2024-01-01"].get(days[0]).source == {"at": days[0]}
    assert db["in"].put({}, pipeline="p").result == "noop"


def test_pipelines_that_call_each_other_are_stopped(local_db):
    store(local_db, "a", {"pipeline": {"name": "b"}})
    store(local_db, "b", {"pipeline": {"name": "{{next}}"}})
    with pytest.raises(shoal.BadRequest, match="a -> b -> a"):
        local_db["x"].put({"next": "a"}, pipeline="a")
    deeper = [{"set": {"field": "n", "value": "{{n}}1"}}, {"pipeline": {"name": "p{{n}}"}}]
    for depth in range(1, 102):
        store(local_db, "p" + "1" * depth, *deeper)
    with pytest.raises(shoal.BadRequest, match="nested"):
        local_db["x"].put({"n": "1"}, pipeline="p1")


@pytest.mark.parametrize(
    ("processor", "named"),
    [
        ({"pipeline": {"name": "last"}}, "last -> last"),
        ({"pipeline": {"name": "absent"}}, "absent"),
        (setting("_index", "elsewhere"), "another index"),
    ],
)
def test_a_pipeline_that_leads_nowhere_is_a_bad_request(db, processor, named):
    store(db, "last", processor)
    things = db.create_index("things", settings={"final_pipeline": "last"})
    with pytest.raises(shoal.BadRequest, match=named) as caught:
        things.put({})
    assert (caught.value.status, caught.value.type) == (400, "illegal_state_exception")
    refusals = []
    things.bulk([{}], on_error=refusals.append)
    assert [refusal.error.status for refusal in refusals] == [400]


def test_a_pipeline_can_be_replaced_only_at_a_version(local_db):
    store(local_db, "p", version=1)
    store(local_db, "p?if_version=1")
    assert local_db.request("GET", "/_ingest/pipeline/p")["p"]["version"] == 2
    with pytest.raises(shoal.BadRequest, match="version"):
        store(local_db, "p?if_version=1")


def test_a_pipeline_can_make_a_write_conditional(db):
    store(db, "first", setting("_if_seq_no", 0), setting("_if_primary_term", 1))
    db["things"].put({}, id="1")
    assert db["things"].put({}, id="1", pipeline="first").seq_no == 1
    with pytest.raises(shoal.Conflict):
        db["things"].put({}, id="1", pipeline="first")
    assert db["things"].get("1").source == {}


def test_a_verbose_simulation_reports_a_cycle_once_and_refuses_a_missing_pipeline(db):
    call = {"pipeline": {"name": "loop"}}
    with pytest.raises(shoal.BadRequest, match="loop"):
        simulated(db, [call], {}, "verbose=true")
    store(db, "loop", call)
    (result,) = simulated(db, [call], {}, "verbose=true")["processor_results"]
    assert "loop -> loop" in result["error"]["reason"]


@pytest.mark.parametrize("pattern", ["[a", "a{,2}", "a)", r"\08"])
def test_a_malformed_pattern_is_refused(db, pattern):
    with pytest.raises(shoal.BadRequest, match="regular expression"):
        store(db, "bad", {"gsub": {"field": "a", "pattern": pattern, "replacement": ""}})


def test_a_pipeline_keeps_every_digit_of_the_numbers_that_it_passes(db):
    store(db, "moving", {"set": {"field": "copy", "copy_from": "exact"}})
    numbers = "[0.12345678901234567890123,123456789012345678901234567890,1e-400,0.1]"
    db.create_index("sums", mappings={"dynamic": False})
    db.request("PUT", "/sums/_doc/1?pipeline=moving", f'{{"exact":{numbers}}}')
    store(db, "text", {"convert": {"field": "copy", "type": "string"}})
    db.request("POST", "/sums/_update_by_query?pipeline=text")
    assert db["sums"].get("1").source["copy"] == numbers.strip("[]").split(",")
