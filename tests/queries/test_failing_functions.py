"""A function that fails on a missing value meets only the documents that could be hits."""

import pytest

TEXT = {"type": "text", "analyzer": "ik_max_word", "search_analyzer": "ik_smart"}
MAPPINGS = {"properties": {"text": TEXT, "p": {"type": "long"}, "parts": {"type": "nested"}}}
HAS_VALUE = {"exists": {"field": "p"}}
BY_VALUE = {"function_score": {"field_value_factor": {"field": "p"}}}


def best(index, query, size=3):
    return [(hit.id, hit.score) for hit in index.search(query, size=size).hits[:3]]


@pytest.mark.parametrize("left_out", ["deleted", "nested", "filtered"])
@pytest.mark.parametrize("least", [{}, {"min_score": 0.5}])
def test_beside_a_chinese_word(db, left_out, least):
    index = db.create_index("t", mappings=MAPPINGS)
    parts = [{"a": 1}] * (left_out == "nested")
    docs = [{"id": n, "text": "北京大学的学生", "p": n + 1, "parts": parts} for n in range(20)]
    index.bulk(docs + [{"id": 20, "text": "大学"}] * (left_out != "nested"), id_field="id")
    by_value = {"function_score": BY_VALUE["function_score"] | least}
    query = {"should": [{"match": {"text": "大学"}}, by_value], "minimum_should_match": 1}
    if left_out == "deleted":
        index.refresh()
        index.delete(20)
    if left_out == "filtered":
        query["filter"] = HAS_VALUE
    found = index.search({"bool": query}, size=3, track_total_hits=False)
    assert [hit.id for hit in found.hits] == ["19", "18", "17"]


def test_within_another_function_score(db):
    index = db.create_index("t", mappings=MAPPINGS)
    index.bulk({"text": "x"} | ({"p": n % 50 + 1} if n % 3 else {}) for n in range(10_000))
    doubled = {"query": BY_VALUE, "functions": [{"filter": {"term": {"text": "x"}}, "weight": 2}]}
    query = {"bool": {"must": {"function_score": doubled}, "filter": HAS_VALUE}}
    assert best(index, query) == best(index, query, 10_000)
    assert best(index, query)[0][1] == 100
