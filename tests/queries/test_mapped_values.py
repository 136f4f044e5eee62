"""What the options of a mapping make of a value, as a search shows it."""

import pytest

import shoal

STORED = {"type": "text", "store": True}


def index_of(db, properties, *documents, **mappings):
    index = db.create_index("it", mappings={"properties": properties, **mappings})
    index.bulk(documents, refresh=True)
    return index


def hits(db, **body):
    return db.request("POST", "/it/_search", body)["hits"]["hits"]


def test_a_hit_names_the_fields_of_which_it_left_a_value_out(db):
    properties = {
        "n": {"type": "long", "ignore_malformed": True},
        "k": {"type": "keyword", "ignore_above": 2},
    }
    index_of(db, properties, {"n": "many", "k": ["abc", "abcd"]}, {"n": 1})
    assert [hit.get("_ignored") for hit in hits(db)] == [["k", "n"], None]


@pytest.mark.parametrize("value", [300, True])
def test_only_a_string_is_a_geohash(db, value):
    with pytest.raises(shoal.BadRequest, match="not a point"):
        index_of(db, {"at": {"type": "geo_point"}}, {"at": "300"}).put({"at": value})


def test_binary_values_exist_without_doc_values_or_padding(db):
    index = index_of(db, {"b": {"type": "binary"}}, {"b": "YQ"}, {"b": "YQ=="}, {"b": None})
    assert index.count({"exists": {"field": "b"}}) == 2


def test_a_boolean_term_may_ignore_case(db):
    index = index_of(db, {}, {"on": True}, {"on": False})
    assert index.count({"term": {"on": {"value": "TRUE", "case_insensitive": True}}}) == 1


def test_the_default_analyzer_needs_no_definition(db):
    index = index_of(db, {"t": {"type": "text"}}, {"t": "Fox"})
    db.request(
        "PUT", "/it/_mapping", {"properties": {"t": {"type": "text", "analyzer": "default"}}}
    )
    assert index.count({"match": {"t": {"query": "FOX", "analyzer": "default"}}}) == 1


def test_each_word_of_a_split_query_is_normalized(db):
    tag = {"type": "keyword", "normalizer": "lowercase", "split_queries_on_whitespace": True}
    index = index_of(db, {"tag": tag}, {"tag": "Red"}, {"tag": "blue"}, {"tag": "red blue"})
    assert [hit.source["tag"] for hit in index.search({"match": {"tag": "RED Blue"}}).hits] == [
        "Red",
        "blue",
    ]


def test_date_math_reaches_the_end_of_the_year_9999(db):
    index = index_of(db, {"d": {"type": "date"}}, {"d": "9999-12-31T23:59:59.999"})
    assert index.count({"range": {"d": {"lte": "9999-12-31||/d"}}}) == 1
    assert index.count({"range": {"d": {"lte": "9999-12-31||-1d/d"}}}) == 0


def test_a_date_pattern_may_start_with_an_eight(db):
    index = index_of(db, {"d": {"type": "date", "format": "8yyyy-MM-dd"}}, {"d": "2024-03-05"})
    assert index.count({"range": {"d": {"gt": "2024-03-04"}}}) == 1


@pytest.mark.parametrize(
    ("analyzer", "text", "terms"),
    [
        ({"type": "snowball", "language": "Dutch"}, "de bruine vossen", ["bruin", "voss"]),
        ({"type": "stop", "stopwords": "_french_"}, "cette ville est à nous", ["ville", "est"]),
        ({"type": "standard", "stopwords": "_russian_"}, "и снова человек", ["снова"]),
    ],
)
def test_stop_words_by_language(db, analyzer, text, terms):
    db.create_index("it", settings={"analysis": {"analyzer": {"default": analyzer}}})
    tokens = db.request("POST", "/it/_analyze", {"text": text})["tokens"]
    assert [token["token"] for token in tokens] == terms


def test_each_nested_row_keeps_its_own_stored_values_which_can_be_highlighted(db):
    cells = {"type": "nested", "properties": {"t": STORED}}
    rows = {"type": "nested", "properties": {"t": STORED, "cells": cells}}
    document = {
        "t": "own fox",
        "rows": [{"t": "first fox", "cells": [{"t": "a"}, {"t": "inner fox"}]}, {}, {"t": "fox"}],
    }
    index_of(db, {"t": STORED, "rows": rows}, document, _source={"enabled": False})
    shown = {"stored_fields": ["*"], "highlight": {"fields": {"*": {}}}}
    clauses = [
        {"nested": {"path": path, "query": {"match": {f"{path}.t": "fox"}}, "inner_hits": shown}}
        for path in ("rows", "rows.cells")
    ]
    [hit] = hits(db, query={"bool": {"must": [*clauses, {"match": {"t": "fox"}}]}}, **shown)
    assert (hit["fields"], hit["highlight"]) == ({"t": ["own fox"]}, {"t": ["own <em>fox</em>"]})
    assert [row["fields"] for row in hit["inner_hits"]["rows"]["hits"]["hits"]] == [
        {"rows.t": ["fox"]},
        {"rows.t": ["first fox"]},
    ]
    [cell] = hit["inner_hits"]["rows.cells"]["hits"]["hits"]
    assert cell["highlight"] == {"rows.cells.t": ["inner <em>fox</em>"]}
    got = db.request("GET", f"/it/_doc/{hit['_id']}?stored_fields=*")
    assert got["fields"] == {"t": ["own fox"]}


def test_a_long_text_of_many_grams_is_indexed_whole(db):
    grams = {"tokenizer": "standard", "filter": ["shingle", "ngram"]}
    index = db.create_index("it", settings={"analysis": {"analyzer": {"default": grams}}})
    index.put({"t": "brown fox " * 1000 + "qz"}, refresh=True)
    assert index.count({"term": {"t": "qz"}}) == 1
