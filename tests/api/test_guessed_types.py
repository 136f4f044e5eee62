"""What was declared is obeyed, and what was guessed loses nothing."""

import pytest

import shoal


def field(db, name="n", index="t"):
    return db.request("GET", f"/{index}/_mapping")[index]["mappings"]["properties"][name]


def fill(db, values, *, flush=False, **index):
    table = db.create_index("t", **index)
    for id, value in enumerate(values):
        table.put({"n": value}, id=id, refresh=flush)
        if flush:
            table.flush()
    table.refresh()
    return table


def ids(table, query=None, **more):
    return [int(hit.id) for hit in table.search(query, size=100, **more).hits]


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("shards", [1, 3])
def test_a_whole_number_widens_when_a_fraction_arrives(db, flush, shards):
    table = fill(db, [10, 10.99, 0.5], flush=flush, settings={"number_of_shards": shards})
    for _ in range(2):
        assert field(db) == {"type": "double"}
        assert db.sql("SELECT SUM(n), MIN(n) FROM t").rows == [[pytest.approx(21.49), 0.5]]
        assert db.sql("SELECT n FROM t ORDER BY n").rows == [[0.5], [10], [10.99]]
        assert ids(table, "n:>10") == [1]
        assert ids(table, "n:10") == [0]
        table.force_merge(max_num_segments=1)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1234567.89, 250000.01], "double"),
        ([1, 2.0, 1e3], "long"),
        ([-1, 2**63 - 1, 2**63 - 2], "long"),
        ([2**53, 10**18, 0.5], "double"),
        ([2**63 + 1, 2**63 + 2, 7], "unsigned_long"),
        ([7, 2**53 + 1, 2**64 - 1, 2**64 - 2], "unsigned_long"),
        ([7, 2**63, -1], "big_integer"),
        ([-1, 2**63 + 1, 2**63 + 2], "big_integer"),
        ([7, -3, 2**64, 2**64 + 1, 8], "big_integer"),
        ([10**19 + 1, 9 * 10**19 + 1, 10**300], "big_integer"),
        ([0.5, 2**64], "double"),
        ([7, 1e300], "double"),
        ([2**64 + 1, 2**64 + 2, 9 * 10**19, 10**30, 7, -(10**30)], "big_integer"),
        ([-(2**63) - 1, -(2**63) - 2], "big_integer"),
    ],
)
def test_each_number_keeps_its_value(db, values, kind):
    table = fill(db, values, flush=True)
    in_order = sorted(range(len(values)), key=values.__getitem__)
    for _ in range(2):
        assert field(db) == {"type": kind}
        assert ids(table, sort="n") == in_order
        assert db.sql("SELECT n FROM t ORDER BY n").rows == [[values[id]] for id in in_order]
        assert db.sql("SELECT n, COUNT(*) FROM t GROUP BY n").rows == [
            [values[id], 1] for id in in_order
        ]
        extremes = [min(values), max(values), len(values)]
        assert db.sql("SELECT MIN(n), MAX(n), COUNT(DISTINCT n) FROM t").rows == [extremes]
        for rank, id in enumerate(in_order):
            value = values[id]
            assert ids(table, {"term": {"n": value}}) == [id]
            assert ids(table, {"terms": {"n": [str(value)]}}) == [id]
            assert ids(table, {"range": {"n": {"gt": value}}}, sort="n") == in_order[rank + 1 :]
            assert ids(table, sort="n", search_after=[value]) == in_order[rank + 1 :]
            assert db.sql("SELECT _id FROM t WHERE n = ?", [value]).rows == [[str(id)]]
            assert db.sql(f"SELECT COUNT(*) FROM t WHERE n < {value}").rows == [[rank]]
        table.force_merge(max_num_segments=1)


@pytest.mark.parametrize(
    ("stored", "value", "why"),
    [
        ([1, 2**53 + 1], 0.5, "would lose digits"),
        ([2**63 + 1], 0.5, "would lose digits"),
        ([0.5], 2**53 + 1, "more digits"),
        ([0.5], 2**64 + 1, "more digits"),
        ([0.5], 12345678901234567000, "more digits"),
        ([0.5], "9007199254740993.0", "more digits"),
        ([2**64 + 1], 0.5, "not a whole number"),
    ],
)
def test_a_number_that_no_type_could_add_is_refused(db, stored, value, why):
    table = fill(db, stored, settings={"number_of_shards": 4})
    before = field(db)
    for id in "abcd":
        with pytest.raises(shoal.BadRequest, match=why) as refusal:
            table.put({"n": value}, id=id)
        assert refusal.value.type == "document_parsing_exception"
    assert field(db) == before
    assert db.sql("SELECT n FROM t ORDER BY n").rows == [[n] for n in sorted(stored)]


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("kept", [{}, {"doc_values": False}, {"index": False}])
def test_older_numbers_are_found_after_widening_to_a_big_integer(db, flush, kept):
    templates = [{"all": {"match": "*", "mapping": kept | {"store": False}}}]
    values = [[3, -5], 4, None, 2**63 - 1, 2**64 + 1, 3]
    table = fill(db, values, flush=flush, mappings={"dynamic_templates": templates})
    table.delete("1")
    for _ in range(2):
        assert ids(table, {"term": {"n": 3}}) == [0, 5]
        assert ids(table, {"range": {"n": {"gt": 3}}}) == [3, 4]
        assert ids(table, {"range": {"n": {"lt": 0}}}) == [0]
        assert ids(table, {"exists": {"field": "n"}}) == [0, 3, 4, 5]
        table.force_merge(max_num_segments=1)
    db.request("POST", "/_reindex", {"source": {"index": "t"}, "dest": {"index": "copy"}})
    assert db["copy"].count({"term": {"n": 2**64 + 1}}) == 1


def test_metrics_outlive_a_widening_to_a_big_integer(db):
    table = fill(db, [3, -5, None, 2**70], flush=True)
    aggs = {"stats": {"stats": {"field": "n"}}}
    assert table.search(aggs=aggs).aggregations["stats"]["max"] == 2.0**70
    small = table.search({"range": {"n": {"lt": 9}}}, aggs=aggs).aggregations["stats"]
    assert small == {"count": 2, "min": -5, "max": 3, "avg": -1, "sum": -2}
    with pytest.raises(shoal.BadRequest, match="big_integer"):
        table.search(aggs={"n": {"histogram": {"field": "n", "interval": 2}}})


def test_a_whole_number_with_a_point_keeps_its_digits(db):
    db.request("PUT", "/t/_doc/0", b'{"n": 9007199254740993.0}')
    db.request("PUT", "/t/_doc/1", b'{"n": 9007199254740992.0}')
    assert ids(db["t"], {"term": {"n": 2**53 + 1}}) == [0]


def test_a_whole_number_does_not_match_the_double_beside_it(db):
    table = fill(db, [0.5, 2**53])
    assert ids(table, {"term": {"n": 2**53 + 1}}) == []
    assert ids(table, {"range": {"n": {"gte": 2**53 + 1}}}) == []
    assert ids(table, {"range": {"n": {"gt": 1, "lt": 2**53 + 1}}}) == [1]


def test_widening_reaches_arrays_objects_updates_and_quoted_numbers(db):
    table = db.create_index("t", mappings={"properties": {"rows": {"type": "nested"}}})
    table.put({"a": [1, 2.5], "b": {"c": 1}, "d": 1, "e": 1, "rows": [{"x": 1}]}, id="1")
    table.put({"b.c": 0.5, "e": "0.25", "rows": [{"x": 2}, {"x": 0.5}]}, id="2")
    table.update("1", {"d": 1.5}, refresh=True)
    assert db.sql("SELECT SUM(a), SUM(b.c), SUM(d), SUM(e) FROM t").rows == [[3.5, 1.5, 1.5, 1.25]]
    rows = {"nested": {"path": "rows"}, "aggs": {"x": {"sum": {"field": "rows.x"}}}}
    assert table.search(aggs={"rows": rows}).aggregations["rows"]["x"]["value"] == 3.5


@pytest.mark.parametrize(
    ("mappings", "total"),
    [
        ({"properties": {"n": {"type": "long"}}}, 3),
        ({"dynamic_templates": [{"t": {"match": "n", "mapping": {"type": "long"}}}]}, 3),
        ({"dynamic_templates": [{"t": {"match": "n", "mapping": {"store": True}}}]}, 3.5),
        (
            {"dynamic_templates": [{"t": {"match": "*", "mapping": {"type": "{dynamic_type}"}}}]},
            3.5,
        ),
    ],
)
def test_only_a_guessed_type_widens(db, mappings, total):
    fill(db, [1, 2.5], mappings=mappings)
    assert db.sql("SELECT SUM(n) FROM t").rows == [[total]]


def test_declaring_a_guessed_field_fixes_its_type(db):
    table = fill(db, [1])
    shown = db.request("GET", "/t/_mapping", params={"include_guessed": True})
    assert shown["t"]["mappings"]["properties"]["n"] == {"type": "long", "guessed": True}
    for path in ("/t", "/t/_mapping/field/n", "/_cluster/state"):
        assert "guessed" not in str(db.request("GET", path))
    db.request("PUT", "/t/_mapping", {"properties": {"n": {"type": "long"}}})
    db.request("PUT", "/t/_mapping", {"properties": {"n": {"type": "long", "guessed": True}}})
    table.put({"n": 2.5})
    assert field(db) == {"type": "long"}


def test_a_point_in_time_outlives_a_widening(db):
    table = fill(db, [3, 1], settings={"number_of_shards": 2})
    pit = db.request("POST", "/t/_pit", params={"keep_alive": "1m"})["id"]
    table.put({"n": 2.5}, refresh=True)
    hits = db.request("POST", "/_search", {"pit": {"id": pit}, "sort": "n"})["hits"]["hits"]
    assert [hit["sort"][0] for hit in hits] == [1, 3]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_paging_past_missing_values_outlives_a_widening(db, order):
    table = fill(db, [1, None, None])
    sort = [{"n": order}, "_seq_no"]
    after = table.search(sort=sort, size=2).hits[-1].sort
    table.put({"n": 0.5}, id=3)
    assert ids(table, sort=sort, search_after=after) == [2]


def test_a_document_keeps_its_slice_through_a_widening(db):
    def first_slice():
        body = {"size": 50, "slice": {"id": 0, "max": 2, "field": "n"}, "query": query}
        hits = db.request("POST", "/t/_search", body, params={"scroll": "1m"})["hits"]["hits"]
        return sorted(hit["_id"] for hit in hits)

    table, query = fill(db, range(1, 21)), {"range": {"n": {"gte": 1}}}
    before = first_slice()
    table.put({"n": 0.5}, refresh=True)
    table.force_merge(max_num_segments=1)
    assert 0 < len(before) < 20
    assert first_slice() == before


def test_a_comparison_takes_a_quoted_bound(db):
    table = fill(db, ["2025-03-14 08:00:00", "2025-03-14 09:00:00", "2025-03-14 10:00:00"])
    assert ids(table, 'n:>="2025-03-14 09:00:00"') == [1, 2]
    assert ids(table, 'n:(>"2025-03-14 08:00" AND <"2025-03-14 10:00")') == [1]


def test_a_widened_field_survives_reopening(tmp_path):
    with shoal.open(tmp_path) as db:
        fill(db, [10, 10.5], flush=True)
    with shoal.open(tmp_path) as db:
        assert db.sql("SELECT SUM(n) FROM t").rows == [[20.5]]


def test_unsigned_longs_in_sql_and_beside_longs(db):
    top = 2**64 - 1
    table = fill(db, [top, 5], mappings={"properties": {"n": {"type": "unsigned_long"}}})
    with pytest.raises(shoal.BadRequest, match="range of this type"):
        table.put({"n": -1})
    found = db.sql("SELECT n, n % 10, n::keyword, n > 6 FROM t ORDER BY n")
    assert found.rows == [[5, 5, "5", False], [top, 5, str(top), True]]
    assert (found.types[0], found.to_numpy()["n"].tolist()) == ("unsigned_long", [5, top])
    with pytest.raises(shoal.BadRequest, match="out of the range"):
        db.sql("SELECT n + 1 FROM t")
    assert list(table.values("n")) == [5, top]
    assert table.count({"terms": {"n": table.values("n")}}) == 2

    db["u"].bulk([{"n": 5}, {"n": 6}], refresh=True)
    both = db["t,u"].search(sort="n", aggs={"n": {"terms": {"field": "n"}}})
    assert [hit.sort for hit in both.hits] == [[5], [5], [6], [top]]
    buckets = both.aggregations["n"]["buckets"]
    assert [(bucket["key"], bucket["doc_count"]) for bucket in buckets] == [
        (5, 2),
        (6, 1),
        (top, 1),
    ]
    db["u"].put({"n": -1}, refresh=True)
    with pytest.raises(shoal.BadRequest, match="negative in another"):
        db["t,u"].search(sort="n")


def test_a_range_aggregation_tells_large_neighbours_apart(db):
    table = fill(db, [2**63 + 1, 2**63 + 500, 3])
    ranges = [{"to": 3.5}, {"from": -1, "to": 2**63 + 100}, {"from": 2**63 + 100}]
    found = table.search(aggs={"n": {"range": {"field": "n", "ranges": ranges}}}).aggregations
    assert [bucket["doc_count"] for bucket in found["n"]["buckets"]] == [1, 2, 1]


def test_sql_does_not_round_one_index_to_the_doubles_of_another(db):
    db["m1"].bulk([{"n": 2**53}])
    db["m2"].bulk([{"n": 1.5}])
    assert db.sql('SELECT COUNT(DISTINCT n) FROM "m*"').rows == [[2]]
    db["m1"].put({"n": 2**53 + 1})
    with pytest.raises(shoal.BadRequest, match="different types"):
        db.sql('SELECT COUNT(DISTINCT n) FROM "m*"')


def test_a_big_integer_keeps_its_digits_wherever_it_is_shown(db):
    big = 10**30 + 1
    table = fill(db, [big])
    aggs = {"n": {"terms": {"field": "n"}}, "top": {"top_hits": {}}}
    found = table.search(fields=["n"], sort="n", aggs=aggs)
    [hit] = found.hits
    assert (hit.source, hit.fields, hit.sort) == ({"n": big}, {"n": [str(big)]}, [str(big)])
    assert found.aggregations["n"]["buckets"] == [{"key": str(big), "doc_count": 1}]
    assert int(found.aggregations["top"]["hits"]["hits"][0]["_source"]["n"]) == big
    assert table.count({"range": {"n": {"gt": f"{big - 1}.5", "lt": f"{big}.5"}}}) == 1
    assert table.count(f"n:{big}") == 1


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2025-03-14 10:00:00", "2025-03-14T10:00:00.000Z"),
        ("2025-03-14 10:00", "2025-03-14T10:00:00.000Z"),
        ("2025-03-14 9:05:00", "2025-03-14T09:05:00.000Z"),
        ("2025-03-14 10:00:00.5", "2025-03-14T10:00:00.500Z"),
        ("2025-03-14 10:00:00,250", "2025-03-14T10:00:00.250Z"),
        ("2025-03-14 10:00:00.123456+08:00", "2025-03-14T02:00:00.123Z"),
        ("2025-03-14 10:00:00-05", "2025-03-14T15:00:00.000Z"),
        ("2025-03-14 10:00:00 +0100", "2025-03-14T09:00:00.000Z"),
        ("2025-03-14 10:00:00Z", "2025-03-14T10:00:00.000Z"),
        ("2025-03-14 10:00:00 UTC", "2025-03-14T10:00:00.000Z"),
    ],
)
def test_a_timestamp_with_a_space_is_a_date(db, text, instant):
    table = fill(db, [text])
    assert field(db)["type"] == "date"
    assert table.search(fields=["n"]).hits[0].fields == {"n": [instant]}
    assert table.count({"range": {"n": {"gte": "2025-03-01", "lt": "2025-04-01 00:00:00"}}}) == 1
    assert table.count({"term": {"n.keyword": text}}) == 1


@pytest.mark.parametrize(
    "text", ["2025-03-14 10:00:00 started", "2025-03-14 25:00:00", "2025 10:00"]
)
def test_other_text_stays_text(db, text):
    fill(db, [text])
    assert field(db)["type"] == "text"


def test_a_guessed_date_learns_the_other_spellings(db):
    table = fill(db, ["2025-03-01", "2025-03-03 10:00:00", "2025/03/02", ""])
    assert ids(table, "n:[2025-03-01 TO *]", sort="n") == [0, 2, 1]
    db.create_index("copy", mappings={"properties": {"n": field(db)}})
    db["copy"].put({"n": "2025-03-03 10:00:00"})


@pytest.mark.parametrize("first", ["2025-03-14", "2025/03/14", "2025-03-14 00:00:00"])
@pytest.mark.parametrize("bound", ["2025", "2025-03-14", "2025/03/14", "2025-03-13 10:00:00"])
def test_a_guessed_date_takes_a_bound_in_any_spelling(db, first, bound):
    table = fill(db, [first, "2024-06-01"])
    assert ids(table, {"range": {"n": {"gte": bound}}}) == [0]


@pytest.mark.parametrize("digits", ["20250315", 20250315, 1741946400])
def test_a_guessed_date_does_not_take_a_day_or_seconds_for_milliseconds(db, digits):
    table = fill(db, ["2025-03-14", 1741946400000])
    with pytest.raises(shoal.BadRequest, match="could be a day"):
        table.put({"n": digits})


def test_a_template_for_strings_still_gets_a_timestamp_with_a_space(db):
    strings = {"match_mapping_type": "string", "mapping": {"type": "keyword"}}
    fill(db, ["2025-03-14 10:00:00"], mappings={"dynamic_templates": [{"strings": strings}]})
    assert field(db) == {"type": "keyword"}


def test_a_null_value_belongs_to_its_own_field(db):
    raw = {"raw": {"type": "keyword"}, "own": {"type": "keyword", "null_value": "none"}}
    n = {"type": "long", "null_value": 0, "fields": raw}
    table = fill(db, [None], mappings={"properties": {"n": n}})
    assert [table.count(query) for query in ("n:0", "n.raw:*", "n.own:none")] == [1, 0, 1]


def test_a_long_string_counts_in_its_keyword(db):
    long, longest = "b" * 300, "a" * 40_000
    table = fill(db, ["c", long, longest, long])
    assert field(db)["fields"] == {"keyword": {"type": "keyword", "ignore_above": 256}}
    assert ids(table, {"term": {"n.keyword": long}}) == [1, 3]
    assert ids(table, sort="n.keyword") == [2, 1, 3, 0]
    assert table.count("_exists_:_ignored") == 0
    found = table.search(aggs={"n": {"terms": {"field": "n.keyword"}}}).aggregations["n"]
    assert [(bucket["key"], bucket["doc_count"]) for bucket in found["buckets"]] == [
        (long, 2),
        (longest, 1),
        ("c", 1),
    ]


@pytest.mark.parametrize("source", [{"enabled": False}, {"excludes": ["n"]}])
def test_a_long_string_counts_without_its_source(db, source):
    table = fill(db, ["b" * 300, "a"], mappings={"_source": source})
    assert [hit.sort for hit in table.search(sort="n.keyword").hits] == [["a"], ["b" * 300]]


def test_sending_a_mapping_back_keeps_long_strings(db):
    long = "b" * 300
    table = fill(db, [long])
    db.request("PUT", "/t/_mapping", {"properties": {"n": field(db)}})
    table.put({"n": long}, id=1)
    assert ids(table, {"term": {"n.keyword": long}}) == [0, 1]


def test_a_declared_ignore_above_is_obeyed(db):
    long = "b" * 300
    table = fill(db, [long])
    for limit, id in [(255, 1), (1000, 2)]:
        keyword = {"keyword": {"type": "keyword", "ignore_above": limit}}
        db.request("PUT", "/t/_mapping", {"properties": {"n": {"type": "text", "fields": keyword}}})
        table.put({"n": long}, id=id)
    table.force_merge(max_num_segments=1)
    table.refresh()
    assert ids(table, {"term": {"n.keyword": long}}) == [0, 2]
    assert ids(table, sort=["n.keyword", "_seq_no"]) == [0, 2, 1]
    assert ids(table, sort=["n.keyword", {"_seq_no": "desc"}]) == [2, 0, 1]
