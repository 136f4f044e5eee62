"""Documents and definitions that repeat what they give: it is shared, or refused at a limit."""

import json
import random
import subprocess
import sys

import pytest

import shoal
from shoal._actions.indices.composition import compose, layers_of
from shoal._core import memory
from shoal._core.mapping import Mapping
from shoal._state.cluster_state import ClusterState
from tests.load import test_memory
from tests.load.test_memory import MB, REFUSED, lines, many
from tests.server.wire import send

folder, running, server = test_memory.folder, test_memory.running, test_memory.server


def test_the_stages_that_analyze_explains_are_counted(server):
    parts = {
        "tokenizer": "keyword",
        "filter": ["lowercase"] * 64,
        "char_filter": ["html_strip"] * 60,
    }
    body = parts | {"explain": True, "text": "a" * 5_000_000}
    assert send(server.url, "POST", "/_analyze", body).fault == REFUSED


def copying(kind):
    targets = many(100, {"type": kind})
    return {"properties": {"a": {"type": kind, "copy_to": [*targets]}} | targets}


def nested_in_parents(depth):
    inner = nested_in_parents(depth - 1) if depth else {"type": "text"}
    return {"type": "nested", "include_in_parent": True, "properties": {"a": inner}}


WORDS = " ".join(f"w{n}" for n in range(300_000))
REPEATING = {
    "copies": (copying("text"), {"a": WORDS}),
    "numbers": (copying("long"), {"a": [1] * 100_000}),
    "multi-fields": (
        {"properties": {"a": {"type": "text", "fields": many(100, {"type": "text"})}}},
        {"a": WORDS},
    ),
    "nulls": (
        {"properties": {"a": {"type": "keyword", "null_value": "x" * 30_000}}},
        {"a": [None] * 50_000},
    ),
    "parents": ({"properties": {"a": nested_in_parents(15)}}, {".".join("a" * 17): WORDS}),
}


@pytest.mark.parametrize("name", REPEATING)
def test_a_document_whose_values_are_repeated_past_the_budget_is_refused(server, name):
    mappings, document = REPEATING[name]
    assert send(server.url, "PUT", f"/{name}", {"mappings": mappings}).status == 200
    answer = send(server.url, "PUT", f"/{name}/_doc/1?refresh=true", document)
    assert answer.fault == (400, "document_parsing_exception")
    assert b"MB of values to index" in answer.body


def test_a_bulk_of_documents_with_many_copies_is_written_whole_and_in_order(server):
    send(server.url, "PUT", "/copied", {"mappings": copying("keyword")})
    items = (lines({"index": {"_id": str(n)}}, {"a": f"{n:01000}"}) for n in range(700))
    answer = send(server.url, "POST", "/copied/_bulk?refresh=true", b"".join(items)).json
    written = [(item["index"]["_id"], item["index"]["_seq_no"]) for item in answer["items"]]
    assert written == [(str(n), n) for n in range(700)]
    assert send(server.url, "GET", "/copied/_count?q=a99:*").json["count"] == 700


def test_a_write_that_was_accepted_is_replayed_under_a_smaller_budget(tmp_path, monkeypatch):
    write = (
        "import json, os, sys, shoal\n"
        "db = shoal.open(sys.argv[1])\n"
        "db.create_index('a', mappings=json.loads(sys.argv[2]))\n"
        "db['a'].put({'a': 'x' * 30_000})\n"
        "os._exit(0)"
    )
    subprocess.run(
        [sys.executable, "-c", write, tmp_path, json.dumps(copying("keyword"))], check=True
    )
    before = memory.limit()
    monkeypatch.setenv("SHOAL_MEMORY_BUDGET", "8mb")
    memory.set_limit(8 * MB)
    try:
        with shoal.open(tmp_path) as db:
            db.request("POST", "/a/_refresh")
            assert db["a"].count({"exists": {"field": "a99"}}) == 1
            with pytest.raises(shoal.BadRequest, match="values to index"):
                db["a"].put({"a": "x" * 30_000})
    finally:
        memory.set_limit(before)


LONG = {"k" * 1_000_000: {"properties": many(900, {"type": "long"})}}
LARGE_META = {"_meta": {"a": [{}] * 100_000}}
TERMS = {"terms": {"k": [f"v{n}" for n in range(10_000)]}}
SYNONYMS = {"s": {"type": "synonym", "synonyms": [",".join(f"w{n}" for n in range(1400))]}}


def with_synonyms(filters):
    chains = {f"a{n}": {"tokenizer": "standard", "filter": filters(n)} for n in range(100)}
    return {"settings": {"analysis": {"filter": SYNONYMS, "analyzer": chains}}}


PAST_A_LIMIT = {
    "a name in a document": ("/small/_doc/x", {"k" * 1_000_000: many(900, 1)}, "4096 bytes"),
    "a name in an update": ("/small/_mapping", {"properties": LONG}, "4096 bytes"),
    "a name in an index": ("/named", {"mappings": {"properties": LONG}}, "4096 bytes"),
    "meta in an update": ("/small/_mapping", LARGE_META, "256 KB"),
    "meta in a template": (
        "/_index_template/meta",
        {"index_patterns": ["meta*"], "template": {"mappings": LARGE_META}},
        "256 KB",
    ),
    "components": (
        "/_index_template/many",
        {"index_patterns": ["many*"], "composed_of": [*many(257, 0)]},
        "256 components",
    ),
    "aliases": (
        "/small,large/_alias/a",
        {"aliases": [*many(200, 0)], "filter": TERMS},
        "more than 16 MB",
    ),
    "synonyms after different filters": (
        "/unshared",
        with_synonyms(lambda n: ["lowercase"] * (n % 10) + ["trim"] * (n // 10) + ["s"]),
        "more than 192 MB",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_definition_that_multiplies_is_refused(server, name):
    path, body, limit = PAST_A_LIMIT[name]
    answer = send(server.url, "PUT", path, body)
    assert answer.status == 400
    assert limit.encode() in answer.body


def test_stored_mappings_are_free_of_the_limits_on_requests():
    name = "k" * 5000
    stored = {"properties": {name: {"type": "long", "guessed": True}}} | LARGE_META
    mapping = Mapping(json.dumps(stored).encode(), b"{}")
    assert mapping.patch_for(mapping.to_json()) is None
    wider = {"properties": {name: {"type": "double", "guessed": True}, "b": {"type": "long"}}}
    fields = json.loads(mapping.patched(mapping.patch_for(json.dumps(wider).encode())).fields())
    assert (fields[name]["type"], fields["b"]["type"]) == ("double", "long")


def test_analyzers_and_the_indices_of_a_template_share_what_they_define_alike(server):
    template = with_synonyms(lambda _: ["s"]) | {"mappings": {"_meta": {"a": [{}] * 80_000}}}
    body = {"index_patterns": ["alike*"], "template": template}
    assert send(server.url, "PUT", "/_index_template/alike", body).status == 200
    items = b"".join(lines({"index": {"_index": f"alike{n}"}}, {}) for n in range(40))
    assert not send(server.url, "POST", "/_bulk", items).json["errors"]
    answer = send(server.url, "POST", "/alike39/_analyze", {"analyzer": "a99", "text": "w7"})
    assert len(answer.json["tokens"]) == 1400


def test_synonyms_follow_the_parts_before_them_in_each_analyzer(local_db):
    chains = {"kept": ["s"], "lower": ["lowercase", "s"], "upper": ["uppercase", "s"]}
    analysis = {
        "filter": {"s": {"type": "synonym", "synonyms": ["Ab => Cd"]}},
        "analyzer": {name: {"tokenizer": "standard", "filter": f} for name, f in chains.items()},
    }
    local_db.request("PUT", "/a", {"settings": {"analysis": analysis}})
    answers = (
        local_db.request("POST", "/a/_analyze", {"analyzer": n, "text": "Ab"}) for n in chains
    )
    assert [answer["tokens"][0]["token"] for answer in answers] == ["Cd", "cd", "CD"]


def test_a_component_that_is_listed_again_is_merged_twice_at_most():
    def component(n):
        rules = [{name: {"match": f"{n}*"}} for name in (f"own{n}", "common")]
        field = {"properties": {f"f{n}": {"type": "long"}}} if n else {"type": "long"}
        mappings = {"dynamic_templates": rules, "properties": {"o": field}, "_meta": {"n": n}}
        return {"template": {"mappings": mappings, "settings": {f"index.s{n % 2}": str(n)}}}

    state = ClusterState("", component_templates={str(n): component(n) for n in range(4)})
    for seed in range(200):
        names = random.Random(seed).choices("0123", k=seed % 30)
        layers = layers_of(state, {"composed_of": names})
        assert len(layers) <= 2 * 4 + 1
        assert compose(layers) == compose(state.component_templates[n]["template"] for n in names)
