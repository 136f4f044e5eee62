import pytest

FIRST = {"ids": {"values": ["1"]}}


def first(shop, **options):
    (hit,) = shop.search(FIRST, **options).hits
    return hit


def inner(hit, name):
    return hit.inner_hits[name]["hits"]


def nested(path, query, **inner_hits):
    return {"nested": {"path": path, "query": query, "inner_hits": inner_hits}}


@pytest.mark.parametrize(
    ("options", "source"),
    [
        ({"source": False}, {}),
        ({"source": "price"}, {"price": 90}),
        ({"source": ["pr*", "extra.colour"]}, {"price": 90, "extra": {"colour": "red"}}),
        ({"source": {"includes": ["s*"], "excludes": ["si*"]}}, {"stock": 4, "sold": True}),
        ({"stored_fields": ["brand"]}, {}),
        ({"stored_fields": ["brand"], "source": "price"}, {"price": 90}),
    ],
)
def test_source(shop, options, source):
    assert first(shop, **options).source == source


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({"fields": ["sizes", "absent"]}, {"sizes": [45, 38]}),
        ({"fields": ["name*"]}, {"name": ["trail shoe"], "name.raw": ["trail shoe"]}),
        ({"fields": ["label", "_id"]}, {"label": ["kite"], "_id": ["1"]}),
        ({"fields": ["added"]}, {"added": ["2024-02-01T00:00:00.000Z"]}),
        ({"fields": [{"field": "added", "format": "yyyy/MM"}]}, {"added": ["2024/02"]}),
        ({"fields": ["at"]}, {"at": [{"type": "Point", "coordinates": [2, 0]}]}),
        ({"fields": [{"field": "at", "format": "wkt"}]}, {"at": ["POINT (2.0 0.0)"]}),
        ({"fields": ["extra.*"]}, None),
        ({"fields": [{"field": "extra.*", "include_unmapped": True}]}, {"extra.colour": ["red"]}),
        (
            {"fields": ["offers.shop", "offers.parts.n"]},
            {
                "offers": [
                    {"shop": ["a"], "parts": [{"n": [1]}]},
                    {"shop": ["b"], "parts": [{"n": [2]}, {"n": [3]}]},
                ]
            },
        ),
        ({"docvalue_fields": ["sizes", "label"]}, {"sizes": [38, 45], "label": ["kite"]}),
        ({"docvalue_fields": ["sold", "host"]}, {"sold": [True], "host": ["10.0.0.9"]}),
        ({"docvalue_fields": [{"field": "added", "format": "yyyy"}]}, {"added": ["2024"]}),
        ({"docvalue_fields": ["_version"]}, {"_version": [1]}),
        ({"stored_fields": ["*"]}, {"brand": ["kite"], "label": ["kite"]}),
        ({"stored_fields": ["price"]}, None),
    ],
)
def test_fields(shop, options, fields):
    assert first(shop, **options).fields == fields


def test_no_stored_fields_at_all_leaves_out_the_id(shop):
    assert first(shop, stored_fields="_none_").id == ""


def test_versions_and_routing(db):
    db["notes"].put({"n": 1}, id="a", routing="r")
    written = db["notes"].put({"n": 2}, id="a", routing="r", refresh=True)
    (hit,) = db["notes"].search(version=True, seq_no_primary_term=True).hits
    assert (hit.version, hit.routing) == (2, "r")
    assert (hit.seq_no, hit.primary_term) == (written.seq_no, written.primary_term)


def test_named_queries(shop):
    names = [{"match": {"name": {"query": word, "_name": word}}} for word in ("shoe", "trail")]
    cheap = {"range": {"price": {"lt": 80, "_name": "cheap"}}}
    hits = shop.search({"bool": {"should": [*names, cheap]}}).hits
    assert {hit.id: hit.matched_queries for hit in hits} == {
        "1": ["shoe", "trail"],
        "2": ["shoe", "cheap"],
    }


def test_explanations_add_up_to_the_scores(shop):
    hits = shop.search("name:(shoe sandal)", explain=True).hits
    assert len(hits) == 3
    assert [hit.explanation["value"] for hit in hits] == [hit.score for hit in hits]


def test_highlight_needs_no_source_in_the_answer(shop):
    (hit,) = shop.search("name:trail", source=False, highlight={"fields": {"name": {}}}).hits
    assert (hit.source, hit.highlight) == ({}, {"name": ["<em>trail</em> shoe"]})


def test_inner_hits_show_the_rows_that_matched(shop):
    query = nested(
        "offers",
        {"match": {"offers.note": "pair"}},
        sort="offers.cost",
        size=1,
        _source=["offers.shop"],
        docvalue_fields=["offers.cost"],
        highlight={"fields": {"offers.note": {}}},
    )
    (hit,) = shop.search(query).hits
    assert inner(hit, "offers") == {
        "total": {"value": 2, "relation": "eq"},
        "max_score": None,
        "hits": [
            {
                "_index": shop.name,
                "_id": "1",
                "_nested": {"field": "offers", "offset": 1},
                "_score": None,
                "_source": {"shop": "b"},
                "fields": {"offers.cost": [80]},
                "highlight": {"offers.note": ["new <em>pair</em>"]},
                "sort": [80],
            }
        ],
    }


def test_inner_hits_two_levels_down(shop):
    parts = nested("offers.parts", {"term": {"offers.parts.n": 3}}, name="parts")
    (direct,) = shop.search(parts).hits
    (stepwise,) = shop.search(nested("offers", parts)).hits
    (offer,) = inner(stepwise, "offers")["hits"]
    (part,) = inner(direct, "parts")["hits"]
    assert offer["inner_hits"]["parts"]["hits"]["hits"] == [part]
    assert part["_source"] == {"n": 3}
    assert part["_nested"] == {
        "field": "offers",
        "offset": 1,
        "_nested": {"field": "parts", "offset": 1},
    }


def test_collapse_searches_within_each_group(shop):
    newest = {"name": "newest", "size": 1, "sort": {"added": "desc"}}
    found = shop.search(sort="added", collapse={"field": "brand", "inner_hits": newest})
    groups = [(hit.id, hit.fields, inner(hit, "newest")) for hit in found.hits]
    assert found.total == 4
    assert [
        (id, brand, inner["total"]["value"], inner["hits"][0]["_id"]) for id, brand, inner in groups
    ] == [
        ("3", {"brand": ["Wren"]}, 1, "3"),
        ("4", None, 1, "4"),
        ("1", {"brand": ["kite"]}, 2, "2"),
    ]


def test_an_optional_clause_is_highlighted_where_it_does_not_score(db):
    db["notes"].put({"text": "tow rope", "n": 1})
    optional = {"bool": {"filter": {"term": {"n": 1}}, "should": {"match": {"text": "rope"}}}}
    [hit] = db["notes"].search(filter=optional, highlight={"fields": {"text": {}}}).hits
    assert hit.highlight == {"text": ["tow <em>rope</em>"]}
