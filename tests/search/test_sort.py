import random

import pytest

import shoal

LONG = 2**63 - 1
SHOP_A = {"path": "offers", "filter": {"term": {"offers.shop": "a"}}}


@pytest.mark.parametrize(
    ("sort", "ids", "values"),
    [
        ("price", "2143", [70, 90, 120, LONG]),
        ({"price": "desc"}, "4123", [120, 90, 70, -LONG - 1]),
        ({"price": {"missing": "_first"}}, "3214", [-LONG - 1, 70, 90, 120]),
        ({"price": {"missing": 80}}, "2314", [70, 80, 90, 120]),
        ({"price": {"numeric_type": "double"}}, "2143", [70.0, 90.0, 120.0, "Infinity"]),
        (["stock", "price"], "1243", [4, 2**31 - 1, 2**31 - 1, 2**31 - 1]),
        (["weight", "price"], "2143", [0.1, 0.3, "Infinity", "Infinity"]),
        (["sold", "price"], "2143", [0, 1, 2**31 - 1, 2**31 - 1]),
        ("host", "3124", ["::1", "10.0.0.9", "10.0.0.10", None]),
        (["label", "price"], "3214", ["Wren", "kite", "kite", None]),
        ([{"brand": "desc"}, "price"], "2134", ["kite", "kite", "Wren", None]),
        ([{"brand": {"missing": "_first"}}, "price"], "4321", [None, "Wren", "kite", "kite"]),
        ([{"brand": {"missing": "acme"}}, "price"], "3421", ["Wren", "acme", "kite", "kite"]),
        ("sizes", "1324", [38, 39, 40, 42]),
        ({"sizes": "desc"}, "1243", [45, 44, 43, 39]),
        ({"sizes": {"mode": "sum"}}, "3142", [39, 83, 85, 125]),
        ([{"sizes": {"mode": "avg"}}, "price"], "3214", [39, 42, 42, 43]),
        ({"sizes": {"mode": "median"}}, "3214", [39, 41, 42, 43]),
        ({"added": {"format": "yyMMdd"}}, "3412", ["231224", "240110", "240201", "240305"]),
        ({"_id": "desc"}, "4321", ["4", "3", "2", "1"]),
        ([{"absent": {"unmapped_type": "keyword"}}, "_id"], "1234", [None] * 4),
        ([{"offers.cost": {"nested": {"path": "offers"}}}, "_id"], "1234", [80, 85, LONG, LONG]),
        ([{"offers.cost": {"nested": SHOP_A}}, "_id"], "2134", [85, 95, LONG, LONG]),
        (
            [{"offers.cost": {"nested": {"path": "offers", "max_children": 1}}}, "_id"],
            "2134",
            [85, 95, LONG, LONG],
        ),
        (
            [
                {
                    "offers.parts.n": {
                        "mode": "sum",
                        "nested": SHOP_A | {"nested": {"path": "offers.parts"}},
                    }
                },
                "_id",
            ],
            "1234",
            [1, LONG, LONG, LONG],
        ),
    ],
)
def test_order_and_sort_values(shop, sort, ids, values):
    hits = shop.search(sort=sort).hits
    assert "".join(hit.id for hit in hits) == ids
    assert [hit.sort[0] for hit in hits] == values
    assert all(hit.score is None for hit in hits)
    assert shop.search(sort=sort, search_after=hits[1].sort).hits == hits[2:]


def test_distance(shop):
    hits = shop.search(sort=[{"_geo_distance": {"at": [0, 0], "unit": "km"}}, "_id"]).hits
    assert [hit.id for hit in hits] == ["2", "1", "3", "4"]
    assert [hit.sort[0] for hit in hits[:2]] == pytest.approx([111.195, 222.39], rel=1e-4)
    assert hits[2].sort[0] == "Infinity"


def test_scores_are_kept_when_asked_for(shop):
    scores = {hit.id: hit.score for hit in shop.search("name:shoe").hits}
    for options in {"sort": ["price", "_score"]}, {"sort": "price", "track_scores": True}:
        assert {hit.id: hit.score for hit in shop.search("name:shoe", **options).hits} == scores
    found = shop.search("name:shoe", sort="price", size=1, track_scores=True)
    assert found.max_score == max(scores.values())


def test_indices_of_different_number_types_sort_together(db):
    db["whole"].bulk([{"n": 1}, {"n": 3}], refresh=True)
    db["fractions"].bulk([{"n": 2.5}, {"n": -0.5}], refresh=True)
    assert [hit.sort for hit in db["*"].search(sort="n").hits] == [[-0.5], [1], [2.5], [3]]
    db.create_index("words", mappings={"properties": {"n": {"type": "keyword"}}})
    with pytest.raises(shoal.BadRequest, match="a number in one index"):
        db["*"].search(sort="n")


@pytest.fixture(scope="module", params=[1, 3])
def many(request):
    """Enough rows for several windows and segments, with deletions, ties and missing values."""
    chance = random.Random(request.param)
    documents = [
        {
            "id": n,
            "time": n // 3 + chance.randrange(50),
            "few": chance.choice([None, 1, 2, 3]),
            "word": chance.choice([None, "", "a", "a\0", "ab", f"b{n // 2000}", f"c{n % 300}"]),
        }
        for n in range(11_000)
    ]
    with shoal.open() as db:
        index = db.create_index(
            "many",
            mappings={"properties": {"word": {"type": "keyword"}}},
            settings={"number_of_shards": request.param},
        )
        for part in documents[:9000], documents[9000:10_900], documents[10_900:]:
            index.bulk(part, id_field="id", refresh=True)
        for gone in documents[:2] + documents[-2:]:
            index.delete(gone["id"])
        index.refresh()
        yield index, documents[2:-2]


@pytest.mark.parametrize("seed", range(12))
def test_pages_and_groups_agree_with_sorting_everything(many, seed):
    index, documents = many
    chance = random.Random(seed)
    keys = [(name, chance.random() < 0.5) for name in chance.sample(["time", "few", "word"], 2)]
    keys, gap = [*keys, ("id", False)], chance.choice([None, "aa", "b3"])
    least, size = chance.randrange(2000), chance.choice([1, 10, 300])

    expected = [document for document in documents if document["time"] >= least]
    for name, descending in reversed(keys):
        filled = [
            (gap if name == "word" and row[name] is None else row[name], row) for row in expected
        ]
        present = [pair for pair in filled if pair[0] is not None]
        present.sort(key=lambda pair: pair[0], reverse=descending)
        expected = [row for _, row in present] + [row for value, row in filled if value is None]

    missing = {"word": gap or "_last"}
    sort = [
        {name: {"order": "desc" if descending else "asc", "missing": missing.get(name, "_last")}}
        for name, descending in keys
    ]
    asked = {"filter": {"range": {"time": {"gte": least}}}, "sort": sort, "size": size}
    skipped = chance.randrange(6000)
    first = index.search(**asked, from_=skipped)
    second = index.search(**asked, search_after=first.hits[-1].sort)
    assert [hit.source for hit in first.hits + second.hits] == expected[skipped:][: 2 * size]
    assert first.total == second.total == len(expected)

    groups = {}
    for document in expected:
        groups.setdefault(document["word"], document)
    collapsed = index.search(**asked, collapse={"field": "word"}, from_=2)
    assert [hit.source for hit in collapsed.hits] == list(groups.values())[2:][:size]


def test_there_is_no_best_score_unless_the_sort_is_by_score_alone(shop):
    assert shop.search("name:shoe", sort=["_score"]).max_score > 0
    assert shop.search("name:shoe", sort=["_score", "price"]).max_score is None


def test_the_sort_of_the_url_follows_that_of_the_body(db):
    rows = [{"id": 1, "a": 2, "b": 9}, {"id": 2, "a": 1, "b": 1}, {"id": 3, "a": 1, "b": 2}]
    db["things"].bulk(rows, id_field="id", refresh=True)
    answer = db.request("POST", "/things/_search?sort=b:desc", {"sort": "a"})
    assert [hit["_id"] for hit in answer["hits"]["hits"]] == ["3", "2", "1"]
