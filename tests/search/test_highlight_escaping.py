"""A highlight with HTML tags can go into a page as it is."""

import pytest

TEXT = "<script>x</script> 'cod' & fish"
RAW = "<script>x</script> 'cod' & {}fish{}"
ESCAPED = "&lt;script&gt;x&lt;/script&gt; 'cod' &amp; {}fish{}"
ENCODED = "&lt;script&gt;x&lt;&#x2F;script&gt; &#x27;cod&#x27; &amp; {}fish{}"


def tags(pre, post):
    return {"pre_tags": [pre], "post_tags": [post]}


def fragments(db, query, field="text", **highlight):
    db["pages"].put({"text": TEXT}, id="1", refresh=True)
    own = highlight.pop("own", {})
    [hit] = db["pages"].search(query, highlight={**highlight, "fields": {field: own}}).hits
    return hit.highlight[field]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ESCAPED.format("<em>", "</em>")),
        ({"number_of_fragments": 0}, ESCAPED.format("<em>", "</em>")),
        ({"type": "fvh", "boundary_scanner": "chars"}, ESCAPED.format("<em>", "</em>")),
        ({"tags_schema": "styled"}, ESCAPED.format('<em class="hlt1">', "</em>")),
        (tags(" <b>", "</b>"), ESCAPED.format(" <b>", "</b>")),
        (tags("**", "**"), RAW.format("**", "**")),
        (tags("<<", ">>"), RAW.format("<<", ">>")),
        (tags("**", "**") | {"own": tags("<b>", "</b>")}, ESCAPED.format("<b>", "</b>")),
        ({"own": tags("[", "]")}, RAW.format("[", "]")),
        ({"encoder": "default"}, RAW.format("<em>", "</em>")),
        ({"encoder": "default", "own": tags("<b>", "</b>")}, RAW.format("<b>", "</b>")),
        ({"encoder": "html"}, ENCODED.format("<em>", "</em>")),
    ],
)
def test_text_is_escaped_when_the_tags_are_html(db, options, expected):
    assert fragments(db, "text:fish", **options) == [expected]


def test_a_start_without_marks_is_escaped(db):
    assert fragments(db, {"match_all": {}}, no_match_size=100) == [ESCAPED.format("", "")]


def test_the_marked_text_is_escaped(db):
    shown = fragments(db, {"term": {"text.keyword": TEXT}}, "text.keyword")
    assert shown == [f"<em>{ESCAPED.format('', '')}</em>"]


def test_a_long_guessed_keyword_is_marked(db):
    text = "a<b " * 100 + "c"
    db["pages"].put({"text": text}, refresh=True)
    highlight = {"fields": {"text.keyword": {}}}
    for query in ({"term": {"text.keyword": text}}, {"prefix": {"text.keyword": "a<b"}}):
        [hit] = db["pages"].search(query, highlight=highlight).hits
        assert hit.highlight == {"text.keyword": [f"<em>{text.replace('<', '&lt;')}</em>"]}
