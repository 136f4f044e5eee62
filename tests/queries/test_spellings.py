"""Ways to write a value, a name or a range that Elasticsearch reads."""

import pytest

import shoal


def index_of(db, mapping, *values):
    index = db.create_index("things", mappings={"properties": {"f": mapping}})
    index.bulk(({"id": id, "f": value} for id, value in enumerate(values)), id_field="id")
    return index


def ids(index, query):
    return sorted(int(hit.id) for hit in index.scan(query))


@pytest.mark.parametrize(
    ("type", "written", "stored"),
    [
        ("double", "1.5d", 1.5),
        ("float", "2F", 2.0),
        ("integer", "3f", 3),
        ("ip", "fe80::1%eth0", "fe80::1"),
        ("binary", "aGVs\r\nbG8=\n", "aGVsbG8="),
        ("binary", "+/8", "+/8="),
        ("date", "1900-01-01T08:05:43+08:05:43", "1900-01-01T00:00:00.000Z"),
    ],
)
def test_a_value_is_read_in_documents_and_in_queries(db, type, written, stored):
    index = index_of(db, {"type": type, "doc_values": True}, written)
    assert index.search(docvalue_fields=["f"]).hits[0].fields == {"f": [stored]}
    if type != "binary":
        assert ids(index, {"term": {"f": written}}) == [0]


@pytest.mark.parametrize(
    ("type", "written"), [("double", "d"), ("double", "inf"), ("ip", "1.2.3.4%1"), ("binary", "a")]
)
def test_what_is_no_value_is_refused(db, type, written):
    with pytest.raises(shoal.BadRequest, match=r"\[f\]"):
        index_of(db, {"type": type}).put({"f": written})


@pytest.mark.parametrize(
    "mapping",
    [{"type": "double"}, {"type": "half_float"}, {"type": "scaled_float", "scaling_factor": 10}],
)
@pytest.mark.parametrize("zero", [0, -0.0])
def test_the_two_zeros_are_equal(db, mapping, zero):
    index = index_of(db, mapping, -1.0, -0.0, 0.0, 1.0)
    assert ids(index, {"term": {"f": zero}}) == ids(index, {"terms": {"f": [zero]}}) == [1, 2]
    found = [ids(index, {"range": {"f": {bound: zero}}}) for bound in ("lt", "lte", "gte", "gt")]
    assert found == [[0], [0, 1, 2], [1, 2, 3], [3]]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"range": {"f": {"gte": 2_000_000}}}, [1, 2]),
        ({"range": {"f": {"gte": 2000}}}, [0, 1, 2]),
        ({"range": {"f": {"gte": "2000"}}}, [1, 2]),
        ({"range": {"f": {"gte": 2000, "format": "epoch_second"}}}, [1, 2]),
        ({"range": {"f": {"gte": 2_000_000, "lt": "3000"}}}, [1]),
        ({"term": {"f": 2000}}, [1]),
        ("f:>=2000", [1, 2]),
    ],
)
def test_a_bare_number_as_a_bound_is_milliseconds(db, query, found):
    index = index_of(db, {"type": "date", "format": "epoch_second"}, 1000, 2000, 3000)
    assert ids(index, query) == found


@pytest.mark.parametrize(
    ("text", "options", "found"),
    [
        (">10", {"default_field": "f"}, [1, 2]),
        (">10 AND <=15", {"default_field": "f*"}, [1]),
        (">20", {}, [2]),
        (">20", {"escape": True}, []),
    ],
)
def test_a_bare_comparison_is_a_range_on_the_default_field(db, text, options, found):
    index = index_of(db, {"type": "long"}, 5, 15, 50)
    assert ids(index, {"query_string": {"query": text, **options}}) == found


@pytest.mark.parametrize("text", ["2020-01-01T02", '"2020-01-01T02:00"', 'f:"2020-01-01T02"'])
@pytest.mark.parametrize("fields", [{"default_field": "f"}, {"fields": ["f"]}])
def test_a_date_in_a_query_string_is_in_its_time_zone(db, text, fields):
    index = index_of(db, {"type": "date"}, "2020-01-01T00:00Z", "2020-01-01T02:00Z")
    assert ids(index, {"query_string": {"query": text, "time_zone": "+02:00", **fields}}) == [0]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"term": {"_index": "current"}}, "b"),
        ({"term": {"_index": {"value": "CURRENT", "case_insensitive": True}}}, "b"),
        ({"terms": {"_index": ["current", "c"]}}, "bc"),
        ({"term": {"_index": "_all"}}, "abc"),
        ({"prefix": {"_index": "lo"}}, "ab"),
        ({"wildcard": {"_index": "*rent"}}, "b"),
        ({"bool": {"must_not": {"match": {"_index": "logs"}}}}, "c"),
        ("_index:logs", "ab"),
    ],
)
def test_an_alias_stands_for_its_indices_in_a_query(db, query, found):
    for name, aliases in {"a": ["logs"], "b": ["logs", "current"], "c": []}.items():
        db.create_index(name, aliases={alias: {} for alias in aliases}).put({"n": 1})
    assert "".join(hit.index for hit in db["*"].search(query).hits) == found
    assert db.sql("SELECT n FROM \"*\" WHERE _index = 'logs'").rows == []


@pytest.mark.parametrize(
    "body", [{"query": {"term": {"_index": "<a-{now/d}>"}}}, {"indices_boost": {"<a-{now/d}>": 2}}]
)
def test_date_math_in_a_body_is_refused(db, body):
    db.create_index("a")
    with pytest.raises(shoal.BadRequest, match="date math"):
        db.request("POST", "/a/_search", body)


def test_inner_hits_are_shown_only_for_queries_that_select_hits(db):
    def nested(key, name):
        return {"nested": {"path": "f", "query": {"term": {"f.k": key}}, "inner_hits": name}}

    index = index_of(db, {"type": "nested"}, [{"k": "a"}])
    for name in ({}, {"name": "other"}):
        selecting = {"bool": {"must": nested("a", {}), "must_not": nested("b", name)}}
        functions = [{"filter": nested("a", name), "weight": 2}]
        [hit] = index.search(
            {"function_score": {"query": selecting, "functions": functions}},
            rescore={"query": {"rescore_query": nested("a", name)}},
        ).hits
        assert list(hit.inner_hits) == ["f"]
