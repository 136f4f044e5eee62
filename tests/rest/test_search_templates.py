"""Search templates and their Mustache."""

import pytest

import shoal

PARAMS = {
    "word": 'a"}, \\ \n<b>',
    "n": 3,
    "yes": True,
    "no": False,
    "tags": ["x", 'y"'],
    "people": [{"name": "Ann"}, {"name": "Bo", "n": 4}],
    "range": {"gte": 1},
    "many": list(range(200)),
}


def render(db, source):
    return db.request("POST", "/_render/template", {"source": source, "params": PARAMS})


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ('"{{word}}"', PARAMS["word"]),
        ("{{ n }}", 3),
        ("{{yes}}", True),
        ('"{{missing}}"', ""),
        ("{{missing}}{{^missing}}10{{/missing}}", 10),
        ('"{{#yes}}1{{/yes}}{{#no}}2{{/no}}{{^no}}3{{/no}}"', "13"),
        ('"{{#people}}{{name}}{{n}} {{/people}}"', "Ann3 Bo4 "),
        ('"{{#tags}}<{{.}}>{{/tags}}"', '<x><y">'),
        ('"{{range.gte}} {{tags.0}} {{people.1.name}} {{tags.size}} {{tags.9}}"', "1 x Bo 2 "),
        ("{{#toJson}}tags{{/toJson}}", PARAMS["tags"]),
        ("{{#toJson}} range {{/toJson}}", PARAMS["range"]),
        ('"{{#toJson}}word{{/toJson}}"', PARAMS["word"]),
        ('"{{#join}}tags{{/join}}"', 'x,y"'),
        ("\"{{#join delimiter='||'}}tags{{/join delimiter='||'}}\"", 'x||y"'),
        ('"{{#url}}a b/{{n}}{{/url}}"', "a+b%2F3"),
        ("{{{range}}}", PARAMS["range"]),
        ("{{! a comment }}{{=<% %>=}}<%n%>", 3),
    ],
)
def test_rendering(local_db, template, value):
    assert render(local_db, f'{{"value": {template} }}') == {"template_output": {"value": value}}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{n", "has no end"),
        ("{{#tags}}", "never closed"),
        ("{{#tags}}{{/n}}", "not the open section"),
        ("{{>other}}", "partials"),
        ("{{#toJson}}{{n}}{{/toJson}}", "name of one parameter"),
        ("{{#yes}}" * 100, "deep"),
        ("{{#many}}" * 2 + "x" * 100 + "{{/many}}" * 2, "characters"),
        ("{{#many}}" * 4 + "{{/many}}" * 4, "steps"),
        ("{{n}}", "filled-in template"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(local_db, template, message):
    with pytest.raises(shoal.BadRequest, match=message):
        render(local_db, template)


def test_a_stored_template(db):
    db["books"].bulk([{"title": "Dune"}, {"title": "Emma"}], id_field="title", refresh=True)
    source = {"query": {"match": {"title": "{{words}}"}}}
    db.request("PUT", "/_scripts/by-title", {"script": {"lang": "mustache", "source": source}})
    assert db.request("GET", "/_scripts/by-title")["script"]["lang"] == "mustache"

    use = {"id": "by-title", "params": {"words": '"dune"'}}
    (hit,) = db.request("GET", "/books/_search/template?explain", use)["hits"]["hits"]
    assert hit["_id"] == "Dune"
    assert "_explanation" in hit
    lines = [{}, use, {"index": "books"}, {"source": source, "params": {"words": "dune emma"}}]
    answers = db.request("POST", "/_msearch/template", lines)["responses"]
    assert [answer["hits"]["total"]["value"] for answer in answers] == [1, 2]

    db.request("DELETE", "/_scripts/by-title")
    assert db.request("GET", "/_scripts/by-title") == {"_id": "by-title", "found": False}
    with pytest.raises(shoal.NotFound):
        db.request("GET", "/books/_search/template", use)


def test_painless_is_refused_by_name(db):
    with pytest.raises(shoal.BadRequest, match="painless"):
        db.request("PUT", "/_scripts/a", {"script": {"lang": "painless", "source": "1"}})
