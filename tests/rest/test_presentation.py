"""`filter_path`, and the size that `pretty` makes."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoal._core.presentation import filter_paths, indented_size
from tests.rest import plain_filter_path

ANSWER = {"took": 1, "hits": {"total": 2, "hits": [{"_id": "1", "s": {"a": 1}}, {"_id": "2"}]}}


@pytest.mark.parametrize(
    ("paths", "kept"),
    [
        ("took", '{"took":1}'),
        ("nothing,took.deeper", "{}"),
        ("hits.hits._id", '{"hits":{"hits":[{"_id":"1"},{"_id":"2"}]}}'),
        ("hits.hits.s", '{"hits":{"hits":[{"s":{"a":1}}]}}'),
        ("t*,h*.t*l", '{"took":1,"hits":{"total":2}}'),
        ("**.a", '{"hits":{"hits":[{"s":{"a":1}}]}}'),
        ("**.took", '{"took":1}'),
        ("hits.hits.s.**", '{"hits":{"hits":[{"s":{"a":1}}]}}'),
        ("-hits", '{"took":1}'),
        ("hits,-hits.hits", '{"hits":{"total":2}}'),
        ("-**._id,-**.s,-took", '{"hits":{"total":2,"hits":[{},{}]}}'),
    ],
)
def test_filter_path(paths, kept):
    assert (
        filter_paths(json.dumps(ANSWER, separators=(",", ":")).encode(), paths.split(","))
        == kept.encode()
    )


@pytest.mark.parametrize("path", ["*.settings.index.hidden", r"*.settings.index\.hidden"])
def test_filter_path_on_keys_with_dots(db, path):
    db.create_index("a", settings={"hidden": False})
    answer = db.request("GET", "/a/_settings?flat_settings", params={"filter_path": path})
    assert answer == {"a": {"settings": {"index.hidden": "false"}}}


def test_filter_path_keeps_the_text_of_numbers():
    answer = b'{"a":{"price":1.50,"id":123456789012345678901234567890.5},"b":1}'
    assert filter_paths(answer, ["a.*"]) == answer.replace(b',"b":1', b"")


KEYS = st.sampled_from(["a", "b", "ab", "a.b", "b.a.b", "", 'q",:[', "\\"])
VALUES = st.recursive(
    st.none() | st.integers(0, 1) | KEYS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
)
ANSWERS = st.lists(VALUES, max_size=3) | st.dictionaries(KEYS, VALUES)
PIECES = st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "a\\.b", ""]), min_size=1, max_size=4)
PATHS = st.builds(lambda sign, pieces: sign + ".".join(pieces), st.sampled_from(["", "-"]), PIECES)


@given(ANSWERS, st.lists(PATHS, min_size=1, max_size=3))
def test_filter_path_agrees_with_the_plain_one(answer, paths):
    found = filter_paths(json.dumps(answer).encode(), paths)
    assert json.loads(found) == plain_filter_path.filter_paths(answer, paths)


@given(ANSWERS)
def test_indenting_stays_within_its_bound(answer):
    text = msgspec.json.encode(answer)
    assert len(msgspec.json.format(text, indent=2)) <= indented_size(text)
