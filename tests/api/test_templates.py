import pytest

import shoal


def fields(**types):
    return {"properties": {name.replace("_", "."): {"type": t} for name, t in types.items()}}


def put(db, kind, name, **body):
    return db.request("PUT", f"/_{kind}/{name}", body)


def test_components_then_the_template_then_the_request(db):
    put(db, "component_template", "a", template={"mappings": fields(o_x="long", o_y="long")})
    put(
        db,
        "component_template",
        "b",
        template={"mappings": fields(o_x="keyword"), "settings": {"number_of_shards": 2}},
    )
    own = {
        "settings": {"priority": 1},
        "aliases": {"{index}-now": {}},
        "mappings": fields(z="long"),
    }
    put(db, "index_template", "t", index_patterns="logs-*", composed_of=["a", "b"], template=own)
    simulated = db.request("POST", "/_index_template/_simulate_index/logs-1")["template"]

    db["logs-1"].put({})
    made = db.request("GET", "/logs-1")["logs-1"]
    assert made["mappings"] == {
        "properties": {"o": fields(x="keyword", y="long"), "z": {"type": "long"}}
    }
    assert made["settings"]["index"]["number_of_shards"] == "2"
    assert made["aliases"] == {"logs-1-now": {}}
    assert (simulated["mappings"], simulated["aliases"]) == (made["mappings"], made["aliases"])

    db.create_index("logs-2", mappings=fields(z="date"), settings={"number_of_shards": None})
    made = db.request("GET", "/logs-2")["logs-2"]
    assert made["mappings"]["properties"]["z"] == {"type": "date"}
    assert made["settings"]["index"]["number_of_shards"] == "1"


def test_one_composable_template_applies_but_all_legacy_ones(db):
    put(db, "template", "low", index_patterns="*", order=0, mappings=fields(a="long", b="long"))
    put(db, "template", "high", index_patterns="*", order=1, mappings=fields(b="date"))
    put(
        db, "index_template", "wide", index_patterns="new*", template={"mappings": fields(c="long")}
    )
    put(
        db,
        "index_template",
        "narrow",
        index_patterns="new-*",
        priority=1,
        template={"mappings": fields(d="long")},
    )
    for name in ("old", "new-1"):
        db.create_index(name)
    assert db.request("GET", "/_mapping") == {
        "old": {"mappings": fields(a="long", b="date")},
        "new-1": {"mappings": fields(d="long")},
    }


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "index_patterns"),
        ({"index_patterns": "logs-app-*"}, "priority"),
        ({"index_patterns": "x", "composed_of": ["none"]}, "none"),
        ({"index_patterns": "x", "data_stream": {}}, "data_stream"),
        ({"index_patterns": "x", "template": {"mappings": fields(a="nonsense")}}, "nonsense"),
        ({"index_patterns": "x", "template": {"settings": {"colour": 1}}}, "colour"),
        ({"index_patterns": "x", "settings": {}}, "settings"),
    ],
    ids=str,
)
def test_a_bad_template_is_refused_when_it_is_stored(db, body, named):
    put(db, "index_template", "logs", index_patterns="logs-*")
    with pytest.raises(shoal.BadRequest, match=named):
        put(db, "index_template", "bad", **body)


def test_a_component_in_use_can_be_neither_broken_nor_deleted(db):
    put(db, "component_template", "part", template={})
    put(db, "index_template", "t", index_patterns="x", composed_of=["part"])
    with pytest.raises(shoal.BadRequest, match="nonsense"):
        put(db, "component_template", "part", template={"mappings": fields(a="nonsense")})
    with pytest.raises(shoal.BadRequest, match="in use"):
        db.request("DELETE", "/_component_template/part")
    db.request("DELETE", "/_index_template/t")
    db.request("DELETE", "/_component_template/part")
    assert db.request("GET", "/_component_template") == {"component_templates": []}


def field(**definition):
    return {"properties": {"a": definition}}


def rules(**mappings):
    return {"dynamic_templates": [{k: {"match": "*", "mapping": v}} for k, v in mappings.items()]}


@pytest.mark.parametrize("strong_is_a_template", [True, False])
@pytest.mark.parametrize(
    ("weak", "strong", "merged"),
    [
        (
            field(type="text", fields={"raw": {"type": "keyword", "ignore_above": 9}}),
            field(type="text", analyzer="simple", fields={"raw": {"type": "keyword"}}),
            field(
                type="text",
                analyzer="simple",
                fields={"raw": {"type": "keyword", "ignore_above": 9}},
            ),
        ),
        (
            field(type="keyword", copy_to=["x"]),
            field(type="keyword", copy_to=["y"]),
            field(type="keyword", copy_to=["x", "y"]),
        ),
        (
            field(type="text", analyzer="simple", store=True),
            field(type="keyword"),
            field(type="keyword", store=True),
        ),
        (
            field(type="long", ignore_malformed=True),
            field(type="double"),
            field(type="double", ignore_malformed=True),
        ),
        (
            {"_source": {"excludes": ["a"]}},
            {"_source": {"excludes": ["b"]}},
            {"_source": {"excludes": ["a", "b"]}},
        ),
        (
            rules(shared={"type": "keyword", "store": True}, weak={"type": "long"}),
            rules(strong={"type": "ip"}, shared={"type": "keyword"}),
            rules(
                strong={"type": "ip"},
                shared={"type": "keyword", "store": True},
                weak={"type": "long"},
            ),
        ),
    ],
)
def test_legacy_templates_merge_key_by_key(db, weak, strong, merged, strong_is_a_template):
    db.request("PUT", "/_template/weak", {"index_patterns": "old", "mappings": weak})
    if strong_is_a_template:
        template = {"index_patterns": "old", "order": 1, "mappings": strong}
        db.request("PUT", "/_template/strong", template)
    db.create_index("old", mappings=None if strong_is_a_template else strong)
    assert db.request("GET", "/old/_mapping")["old"]["mappings"] == merged
