"""Hypothesis strategies for queries over the fields of `corpora`."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.reference.corpora import TAGS, TEXT_FIELDS, WORDS


def examples(count: int) -> settings:
    """The same `count` examples on every run; with SHOAL_FUZZ=N, N times as many fresh ones."""
    factor = int(os.environ.get("SHOAL_FUZZ", 0))
    return settings(
        max_examples=count * max(factor, 1),
        derandomize=not factor,
        database=None,
        deadline=None,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
    )


def _options(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


def _query(kind, required, **optional):
    return _options({kind: _options(required, boost=boosts, **optional)})


def _on_field(kind, fields, required, **optional):
    options = _options(required, boost=boosts, **optional)
    return st.builds(lambda field, given: {kind: {field: given}}, st.sampled_from(fields), options)


def _text(words, fewest, most, unique=True):
    return st.lists(words, min_size=fewest, max_size=most, unique=unique).map(" ".join)


sizes = st.sampled_from([10, 1, 3, 100, 0])
boosts = st.sampled_from([2, 0.5, 1.7, 0.3])
fractions = st.sampled_from([0.5, 0, 0.3, 1])
minimums = st.sampled_from([2, 1, 3, -1, "50%", "-34%"])
common_words = st.sampled_from(WORDS[:6])
words = common_words | st.sampled_from(WORDS[:40]) | st.sampled_from([*WORDS, "absent"])
tags = st.sampled_from([*TAGS, "absent"])
numbers = st.integers(-1, 41)
patterns = st.text("*?bcanre红", min_size=1, max_size=4)

_FIELDS = ["body", "body", *TEXT_FIELDS]
_NUMBER_FIELDS = ["year", "price"]

term = _on_field("term", _FIELDS, {"value": words}) | _on_field("term", ["tag"], {"value": tags})
match = st.one_of(
    _on_field("match", _FIELDS, {"query": _text(words, 1, 12)}),
    _on_field("match", _FIELDS, {"query": _text(words, 2, 4), "operator": st.just("and")}),
    _on_field("match", _FIELDS, {"query": _text(words, 3, 6), "minimum_should_match": minimums}),
)
phrase = st.one_of(
    _on_field("match_phrase", _FIELDS, {"query": _text(common_words, 2, 4, unique=False)}),
    _on_field("match_phrase", _FIELDS, {"query": _text(words, 2, 3)}),
    _on_field(
        "match_phrase",
        _FIELDS,
        {"query": _text(common_words | words, 2, 4), "slop": st.sampled_from([1, 2, 5, 101])},
    ),
)
unscored = st.one_of(
    _query("match_all", {}),
    _query("terms", {"tag": st.lists(tags, min_size=2, max_size=3, unique=True)}),
    _query("terms", {"body": st.lists(words, min_size=2, max_size=20, unique=True)}),
    _query("terms", {"year": st.lists(numbers, min_size=1, max_size=4)}),
    _on_field("term", _NUMBER_FIELDS, {"value": numbers}),
    _on_field("range", _NUMBER_FIELDS, {"gte": numbers}, lt=numbers),
    _on_field("range", _NUMBER_FIELDS, {"lte": numbers}, gt=numbers),
    _on_field("range", ["tag"], {"gte": tags}, lte=tags),
    _query("exists", {"field": st.sampled_from(["title", "tag", "code", *_NUMBER_FIELDS])}),
    _on_field("prefix", ["body", "tag", "code"], {"value": st.sampled_from(["b", "gre", "红"])}),
    _on_field("wildcard", ["body", "tag", "code"], {"value": patterns}),
)
_several_fields = st.lists(
    st.sampled_from(["body", "title^2", "tuned^0.7", "classic"]), min_size=2, unique=True
)
multi_match = _query(
    "multi_match",
    {"query": _text(words, 1, 3), "fields": _several_fields},
    type=st.sampled_from(["best_fields", "most_fields", "phrase", "phrase_prefix", "bool_prefix"]),
    tie_breaker=fractions,
)
fuzzy = _on_field(
    "fuzzy",
    _FIELDS,
    {"value": st.text("bcanre", min_size=3, max_size=4)},
    fuzziness=st.sampled_from([1, 2]),
    prefix_length=st.sampled_from([1, 2]),
    max_expansions=st.sampled_from([3, 1]),
    transpositions=st.booleans(),
)
_typed = {"query": _text(common_words | words, 1, 3).map(lambda text: text[:-1])}
as_typed = st.one_of(
    _on_field(kind, _FIELDS, _typed) for kind in ("match_phrase_prefix", "match_bool_prefix")
)
leaves = st.one_of(term, match, phrase, unscored)

_factor = _options(
    {"field": st.sampled_from(_NUMBER_FIELDS), "missing": st.just(1)},
    factor=boosts,
    modifier=st.sampled_from(["none", "log1p", "log2p", "ln1p", "ln2p", "square", "sqrt"]),
)
_decay = _options(
    {"origin": numbers, "scale": st.integers(10, 30)},
    offset=st.integers(0, 5),
    decay=st.sampled_from([0.25, 0.75]),
)
_functions = st.one_of(
    _options({"weight": boosts}, filter=leaves),
    _options({"field_value_factor": _factor}, weight=boosts, filter=leaves),
    *(
        _options({curve: _options({"year": _decay})}, weight=boosts, filter=leaves)
        for curve in ("gauss", "exp", "linear")
    ),
)


def compounds(inner):
    clauses = st.lists(inner, min_size=1, max_size=3)
    return {
        "bool": st.one_of(
            _query("bool", {}, must=clauses, should=clauses, filter=clauses, must_not=clauses),
            _query("bool", {"must": clauses}, filter=st.lists(unscored, max_size=1)),
            _query(
                "bool",
                {"should": st.lists(inner, min_size=3, max_size=5)},
                minimum_should_match=minimums,
                filter=st.lists(unscored, max_size=1),
            ),
        ),
        "dis_max": _query("dis_max", {"queries": clauses}, tie_breaker=fractions),
        "constant_score": _query("constant_score", {"filter": inner}),
        "boosting": _query(
            "boosting", {"positive": inner, "negative": inner, "negative_boost": fractions}
        ),
        "function_score": _query(
            "function_score",
            {"query": inner, "functions": st.lists(_functions, min_size=1, max_size=3)},
            score_mode=st.sampled_from(["multiply", "sum", "avg", "first", "max", "min"]),
            boost_mode=st.sampled_from(["multiply", "replace", "sum", "avg", "max", "min"]),
            max_boost=st.just(3),
        ),
    }


EXACT = {"term": term, "match": match, "phrase": phrase, "unscored": unscored}
COMPOUND = compounds(leaves) | {
    "multi_match": multi_match,
    "fuzzy": fuzzy,
    "as_typed": as_typed,
    "nested": st.one_of(*compounds(st.one_of(leaves, *compounds(leaves).values())).values()),
}
