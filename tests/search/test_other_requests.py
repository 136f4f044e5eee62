"""Count, multi-search, explain, validate and field capabilities."""

import json

import pytest

import shoal

SHOES = {"query": {"match": {"name": "shoe"}}}


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def test_count(catalogue):
    assert catalogue.request("POST", "/_count", SHOES)["count"] == 4
    early = catalogue.request("POST", "/one/_count", params={"terminate_after": 1})
    assert (early["count"], early["terminated_early"]) == (1, True)
    with pytest.raises(shoal.BadRequest, match="size"):
        catalogue.request("POST", "/_count", {"size": 1})


def test_each_search_of_several_fails_alone(catalogue):
    body = lines({}, SHOES, {"index": "absent"}, {}, {"index": ["one", "three"]}, {}, {}, {"x": 1})
    answers = catalogue.request("POST", "/one/_msearch", body)["responses"]
    assert [answer["status"] for answer in answers] == [200, 404, 200, 400]
    assert [answer["hits"]["total"]["value"] for answer in answers[::2]] == [2, 8]
    assert answers[1]["error"]["type"] == "index_not_found_exception"


@pytest.mark.parametrize("body", [b"{}\n{}", b"{}\n", b"{}\n{\n", lines({"indx": "one"}, {})])
def test_a_malformed_multi_search_is_refused_whole(catalogue, body):
    with pytest.raises(shoal.BadRequest):
        catalogue.request("POST", "/_msearch", body)


def test_explain(catalogue, shop):
    best = shop.search(SHOES["query"]).hits[0]
    hit, miss = (
        catalogue.request("POST", f"/{shop.name}/_explain/{id}", SHOES) for id in (best.id, 3)
    )
    assert (hit["matched"], hit["explanation"]["value"]) == (True, best.score)
    assert (miss["matched"], miss["explanation"]["value"]) == (False, 0)


@pytest.mark.parametrize(
    ("body", "valid"),
    [
        (SHOES, True),
        (None, True),
        ({"query": {"term": {"price": "x"}}}, False),
        ({"size": 1}, False),
    ],
)
def test_validate(catalogue, body, valid):
    assert catalogue.request("POST", "/one/_validate/query", body)["valid"] is valid


def test_field_caps_lists_indices_where_they_differ(db):
    db["a"].put({"n": 1, "user": {"age": 3}}, refresh=True)
    db["b"].put({"n": 2.5}, refresh=True)
    params = {"fields": "n,user.a*", "include_unmapped": "true"}
    fields = db.request("GET", "/_field_caps", params=params)["fields"]
    assert {
        name: {kind: caps["indices"] for kind, caps in kinds.items()}
        for name, kinds in fields.items()
    } == {
        "n": {"long": ["a"], "double": ["b"]},
        "user": {"object": ["a"], "unmapped": ["b"]},
        "user.age": {"long": ["a"], "unmapped": ["b"]},
    }
    body = {"index_filter": {"range": {"n": {"gt": 2}}}}
    about = {"type": "double", "metadata_field": False, "searchable": True, "aggregatable": True}
    assert db.request("POST", "/_field_caps", body, params=params) == {
        "indices": ["b"],
        "fields": {"n": {"double": about}},
    }
