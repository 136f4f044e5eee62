"""A text that an analyzer cannot finish is refused, wherever it is analysed."""

import pytest

import shoal

DEEP = "/a" * 1025
BACKTRACKING = r"(a|aa)+(?=b)\1c|a$"
HARD = "a" * 64
ANALYSIS = {
    "char_filter": {"hard": {"type": "pattern_replace", "pattern": BACKTRACKING}},
    "tokenizer": {"hard": {"type": "pattern", "pattern": BACKTRACKING}},
    "filter": {
        "hard": {"type": "pattern_replace", "pattern": BACKTRACKING},
        "marker": {"type": "keyword_marker", "keywords_pattern": BACKTRACKING},
    },
    "analyzer": {
        "path": {"tokenizer": "path_hierarchy"},
        "characters": {"char_filter": "hard", "tokenizer": "keyword"},
        "tokenizer": {"tokenizer": "hard"},
        "filter": {"tokenizer": "whitespace", "filter": ["lowercase", "hard"]},
        "marker": {"tokenizer": "whitespace", "filter": "marker"},
    },
    "normalizer": {"hard": {"filter": "hard"}},
}
PROPERTIES = {name: {"type": "text", "analyzer": name} for name in ANALYSIS["analyzer"]} | {
    "keyword": {"type": "keyword", "normalizer": "hard"}
}


@pytest.fixture
def index(db):
    return db.create_index(
        "limits", mappings={"properties": PROPERTIES}, settings={"analysis": ANALYSIS}
    )


@pytest.mark.parametrize("field", PROPERTIES)
def test_a_document_a_query_and_analyze_are_refused(db, index, field):
    text, cause = (DEEP, "1025 levels") if field == "path" else (HARD, "backtracks too much")
    with pytest.raises(shoal.BadRequest, match=cause):
        index.put({field: text})
    with pytest.raises(shoal.BadRequest, match=cause):
        index.count({"match": {field: text}})
    with pytest.raises(shoal.BadRequest, match=cause):
        db.request("POST", "/limits/_analyze", {"field": field, "text": text})
    index.put({field: "/a/b"}, refresh=True)
    assert index.count() == index.count({"match": {field: "/a/b"}}) == 1


@pytest.mark.parametrize(
    "query", [{"term": {"keyword": HARD}}, {"wildcard": {"keyword": HARD + "*"}}, f"filter:{HARD}*"]
)
def test_a_term_that_cannot_be_normalized_is_refused(index, query):
    with pytest.raises(shoal.BadRequest, match="backtracks too much"):
        index.count(query)
