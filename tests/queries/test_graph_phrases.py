"""How often a phrase with several wordings counts. The frequencies are those of OpenSearch 2.19."""

import pytest

ANALYSIS = {
    "filter": {
        "places": {"type": "synonym_graph", "synonyms": ["nz, new zealand, new zealand isles"]}
    },
    "analyzer": {"asking": {"tokenizer": "standard", "filter": "places"}},
}
TEXT = {"type": "text", "analyzer": "standard", "search_analyzer": "asking"}


def frequency(explanation):
    if explanation["description"].startswith("freq"):
        return explanation["value"]
    return sum(map(frequency, explanation["details"]))


@pytest.mark.parametrize("kind", ["match_phrase", "match_phrase_prefix"])
@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("green new zealand isles", "green nz", 1),
        ("green new zealand isles and green nz", "green nz", 2),
        ("new zealand isles", "nz", 2),
        ("nz or new zealand isles", "nz or nz", 1),
    ],
)
def test_wordings_that_open_alike_count_once_at_a_place(db, kind, text, phrase, expected):
    index = db.create_index(
        "graph", mappings={"properties": {"text": TEXT}}, settings={"analysis": ANALYSIS}
    )
    index.put({"text": text}, refresh=True)
    [hit] = index.search({kind: {"text": phrase}}, explain=True).hits
    assert frequency(hit.explanation) == expected
