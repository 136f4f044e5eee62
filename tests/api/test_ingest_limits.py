"""No pipeline holds up other threads, runs for ever, or grows a document without bound."""

import threading

import pytest

import shoal
from shoal._actions.ingest import allowance, options, text
from shoal._core import cancel, memory
from tests.api.test_ingest import setting, simulated, store

SENTENCE = "An ordinary sentence that ends with a full stop here."


def gsub(pattern, replacement="", **more):
    return {"gsub": {"field": "a", "pattern": pattern, "replacement": replacement, **more}}


def each(processor):
    return {"foreach": {"field": "a", "processor": processor}}


@pytest.fixture
def small(monkeypatch):
    for module in (allowance, text):
        monkeypatch.setattr(module, "MAX_BYTES", 2**20)


@pytest.fixture
def budget():
    before = memory.limit()
    memory.set_limit(16 * 2**20)
    yield
    memory.set_limit(before)


@pytest.mark.parametrize(
    ("pattern", "value"),
    [
        (r"^(\w+\s?)*\1(?=!)", SENTENCE),
        ("(?=[^!]*!)a", "a" * 10**6),
        (".*[^A-Z]|[A-Z]", "A" * 10**6),
    ],
    ids=["backtracking", "a long look ahead at each step", "a long search for each match"],
)
def test_a_slow_pattern_fails_while_other_threads_run(local_db, monkeypatch, pattern, value):
    monkeypatch.setattr(allowance, "MATCHING_SECONDS", 0.2)
    outcome, turns = {}, 0
    worker = threading.Thread(
        target=lambda: outcome.update(simulated(local_db, [gsub(pattern)], {"a": value}))
    )
    worker.start()
    while worker.is_alive():
        worker.join(0.002)
        turns += 1
    assert "simplify" in outcome["error"]["reason"]
    assert turns > 5


def test_the_time_is_for_all_patterns_of_a_document(local_db, monkeypatch):
    monkeypatch.setattr(allowance, "MATCHING_SECONDS", 0.1)
    slow = gsub("(?=[^!]*!)a", ignore_failure=True)
    outcome = simulated(local_db, [slow] * 100 + [gsub("a")], {"a": "a" * 10**6})
    assert "used up their time" in outcome["error"]["reason"]


def test_the_time_of_all_processors_is_limited(local_db, monkeypatch):
    monkeypatch.setattr(allowance, "SECONDS", 0.05)
    step = {"uppercase": {"field": "b", "ignore_failure": True}}
    outcome = simulated(local_db, [each(step)], {"a": [0] * 50_000, "b": "x" * 10**6})
    assert "may run for 0.05 s" in outcome["error"]["reason"]


@pytest.mark.parametrize("slow", [gsub("(?=[^!]*!)a"), {"uppercase": {"field": "a"}}])
def test_a_stop_is_not_ignored(local_db, slow):
    steps = [{kind: given | {"ignore_failure": True}} for kind, given in slow.items()]
    with (
        pytest.raises(shoal.Error, match="past its timeout"),
        cancel.Cancellable("node", "simulate", "", "", timeout=0.05),
    ):
        simulated(local_db, steps * 200, {"a": "a" * 10**7})


def test_compiled_patterns_are_limited(local_db, monkeypatch):
    large = r"\p{L}{10}"
    with pytest.raises(shoal.BadRequest, match="too large once compiled"):
        store(local_db, "one", gsub("".join(f"(?={large}{n}|x)" for n in range(2000))))
    for long in (gsub("a" * 70_000), gsub("a", "b" * 70_000)):
        with pytest.raises(shoal.BadRequest, match="longer than 65536 bytes"):
            store(local_db, "long", long)
    monkeypatch.setattr(options, "_MAX_PATTERN_BYTES", 2**20)
    with pytest.raises(shoal.BadRequest, match="1 MB once compiled"):
        store(local_db, "many", *[each(gsub(large))] * 100)


BIG = "x" * 300_000
GROWERS = {
    "gsub": ("x", [gsub(".+", "$0$0")] * 64),
    "gsub by a square": ("x" * 10_000, [gsub("(?=(.*))", "$1")]),
    "gsub on a list": ([BIG[:999]] * 999, [gsub("x", BIG[:999])]),
    "a template": ("x", [setting("a", "{{a}}{{a}}")] * 64),
    "many tags": (BIG, [setting("a", "{{a}}" * 100_000)]),
    "many templates": (BIG, [setting("a", ["{{{a}}}"] * 20_000)]),
    "escapes": ('"', [setting("a", "{{a}}")] * 64),
    "append": ([BIG[:99]], [{"append": {"field": "a", "copy_from": "a"}}] * 64),
    "copies": (
        {"k": BIG[:99]},
        [{"set": {"field": f"a.{n}", "copy_from": "a"}} for n in range(64)],
    ),
    "keys": (BIG, [setting(f"{n}{{{{a}}}}", 1) for n in range(64)]),
    "join": ([1] * 100_000, [{"join": {"field": "a", "separator": BIG}}]),
    "split": (BIG * 2, [{"split": {"field": "a", "separator": ""}}]),
    "foreach": (["x"] * 50_000, [each(setting("_ingest._value", BIG))]),
}


@pytest.mark.parametrize(("value", "processors"), GROWERS.values(), ids=GROWERS)
def test_growth_is_refused(local_db, small, value, processors):
    assert "may not grow" in simulated(local_db, processors, {"a": value})["error"]["reason"]


def test_the_limit_is_that_of_a_document(local_db):
    store(local_db, "doubling", *[setting("a", "{{{a}}}" * 16)] * 20)
    with pytest.raises(shoal.BadRequest, match="past 100 MB"):
        local_db.request("PUT", "/grown/_doc/1?pipeline=doubling", {"a": "xx"})


def test_what_is_replaced_does_not_count(local_db, small):
    steps = [{kind: {"field": "a"}} for kind in ("uppercase", "lowercase")] * 10
    assert simulated(local_db, steps, {"a": BIG * 3})["doc"]["_source"] == {"a": BIG * 3}


def test_a_lack_of_memory_is_not_ignored(local_db, budget):
    doubling = {"append": {"field": "a", "copy_from": "a", "ignore_failure": True}}
    store(local_db, "lists", *[doubling] * 20, on_failure=[setting("a", 0)])
    with pytest.raises(shoal.Overloaded):
        local_db.request("PUT", "/grown/_doc/1?pipeline=lists", {"a": [[]]})


def test_the_documents_of_one_request_share_the_budget(local_db, budget):
    store(local_db, "wide", setting("b", "{{a}}" * 1000))
    doc = {"a": "x" * 1000}
    local_db.create_index("grown", mappings={"dynamic": False})
    lines = f'{{"index":{{}}}}\n{{"a":"{doc["a"]}"}}\n' * 30
    items = local_db.request("POST", "/grown/_bulk?pipeline=wide", lines)["items"]
    assert {item["index"]["status"] for item in items} == {201, 429}
    with pytest.raises(shoal.Overloaded):
        local_db.request(
            "POST", "/_ingest/pipeline/wide/_simulate", {"docs": [{"_source": doc}] * 30}
        )


@pytest.mark.parametrize(
    "processor", [{"fail": {"message": "{{a}}" * 1000}}, setting("_id", "{{a}}" * 1000)]
)
def test_the_errors_of_a_bulk_share_the_budget(local_db, budget, processor):
    store(local_db, "loud", processor)
    lines = f'{{"index":{{}}}}\n{{"a":"{"x" * 1000}"}}\n' * 60
    items = local_db.request("POST", "/grown/_bulk?pipeline=loud", lines)["items"]
    assert items[-1]["index"]["status"] == 429
    assert len(str(items)) < memory.limit()


@pytest.mark.parametrize(
    ("processor", "verbose"),
    [
        ({"fail": {"message": BIG}}, "false"),
        ({"fail": {"message": BIG, "ignore_failure": True}}, "true"),
        ({"drop": {"description": BIG}}, "true"),
    ],
    ids=["errors", "ignored errors", "labels"],
)
def test_all_of_a_simulation_counts(local_db, budget, processor, verbose):
    body = {"pipeline": {"processors": [processor]}, "docs": [{"_source": {}}] * 100}
    with pytest.raises(shoal.Overloaded):
        local_db.request("POST", f"/_ingest/pipeline/_simulate?verbose={verbose}", body)
