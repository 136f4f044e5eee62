"""Patterns, fuzzy words, areas and nested rows, against looking at each document in turn."""

import math
import random
import re
from collections.abc import Callable, Iterator
from statistics import mean
from typing import Any

import pytest

import shoal

Json = dict[str, Any]
LETTERS = "abC还款é🎣"
ROW = {"n": {"type": "long"}}
FIELDS = {
    "keyword": {"type": "keyword"},
    "wildcard": {"type": "wildcard"},
    "at": {"type": "geo_point"},
    "rows": {
        "type": "nested",
        "properties": {**ROW, "cells": {"type": "nested", "properties": ROW}},
    },
}


def text(rng: random.Random, longest: int) -> str:
    return "".join(rng.choices(LETTERS, k=rng.randint(1, longest)))


def point(rng: random.Random) -> list[float]:
    return [rng.uniform(-180, 180), rng.uniform(-90, 90)]


def document(rng: random.Random, rows: int) -> Json:
    def row() -> Json:
        cells = [{"n": rng.randrange(100)} for _ in range(rng.randrange(3))]
        return {"n": rng.randrange(100), "cells": cells}

    texts = [text(rng, 8) for _ in range(rng.randrange(3))]
    points = [point(rng) for _ in range(rng.randrange(3))]
    return {"keyword": texts, "wildcard": texts, "at": points, "rows": [row() for _ in range(rows)]}


class Corpus:
    """Two segments with deletions. One document's rows span several windows of the scorers."""

    def __init__(self, db: shoal.Database) -> None:
        rng = random.Random(0)
        self.db = db
        self.documents = {
            str(number): document(rng, 3000 if number == 300 else rng.randrange(5))
            for number in range(900)
        }
        index = db.create_index("corpus", mappings={"properties": FIELDS})
        sources = [{"id": key, **source} for key, source in self.documents.items()]
        index.bulk(sources[:800], id_field="id", refresh=True)
        index.bulk(sources[800:], id_field="id")
        for key in map(str, range(1, 900, 45)):
            index.delete(key)
            del self.documents[key]
        index.refresh()

    def scores(self, query: Json) -> dict[str, float]:
        body = {"query": query, "size": 1000, "_source": False}
        hits = self.db.request("POST", "/corpus/_search", body)["hits"]["hits"]
        return {hit["_id"]: hit["_score"] for hit in hits}

    def check(self, query: Json, field: str, test: Callable[[Any], object]) -> None:
        expected = {key for key, source in self.documents.items() if any(map(test, source[field]))}
        assert self.scores(query).keys() == expected, query


@pytest.fixture(scope="module")
def corpus() -> Iterator[Corpus]:
    with shoal.open() as db:
        yield Corpus(db)


@pytest.mark.parametrize("field", ["keyword", "wildcard"])
def test_wildcards(corpus: Corpus, field: str) -> None:
    rng = random.Random(1)
    for _ in range(60):
        pattern = "".join(
            rng.choice(["*", "*", "?", text(rng, 3)]) for _ in range(rng.randint(1, 4))
        )
        pattern, folded = rng.choice([pattern, f"*{text(rng, 4)}*"]), rng.random() < 0.3
        twin = re.compile(pattern.replace("*", ".*").replace("?", "."), re.I if folded else 0)
        value = pattern.replace("C", "c") if folded else pattern
        query = {"wildcard": {field: {"value": value, "case_insensitive": folded}}}
        corpus.check(query, field, twin.fullmatch)


@pytest.mark.parametrize("field", ["keyword", "wildcard"])
def test_regular_expressions(corpus: Corpus, field: str) -> None:
    rng = random.Random(2)

    def piece() -> str:
        one, other = text(rng, 2), text(rng, 2)
        atom = rng.choice([one, ".", f"[{one}]", f"[^{one}]", f"({one}|{other})"])
        return atom + rng.choice(["", "", "", "?", "+", "{2}"])

    for _ in range(60):
        pattern = rng.choice([".*", ""]) + "".join(piece() for _ in range(rng.randint(1, 3))) + ".*"
        corpus.check({"regexp": {field: pattern}}, field, re.compile(pattern).fullmatch)


def within_one_edit(word: str, transpositions: bool) -> set[str]:
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    near = {
        head + c + tail[skip:] for head, tail in cuts for c in ["", *LETTERS] for skip in (0, 1)
    }
    swapped = {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    return near | swapped if transpositions else near


def test_fuzzy_words(corpus: Corpus) -> None:
    rng = random.Random(3)
    for _ in range(40):
        word, kept, swaps = text(rng, 4), rng.randrange(2), rng.random() < 0.5
        near = {word[:kept] + rest for rest in within_one_edit(word[kept:], swaps)}
        options = {"value": word, "fuzziness": 1, "prefix_length": kept, "transpositions": swaps}
        query = {"fuzzy": {"keyword": {**options, "max_expansions": 500}}}
        corpus.check(query, "keyword", near.__contains__)


def metres_between(one: list[float], other: list[float]) -> float:
    lon, lat, other_lon, other_lat = map(math.radians, one + other)
    across = math.cos(lat) * math.cos(other_lat) * math.cos(lon - other_lon)
    return 6_371_008.7714 * math.acos(math.sin(lat) * math.sin(other_lat) + across)


@pytest.mark.parametrize("seed", range(20))
def test_circles_and_boxes_across_poles_and_the_date_line(corpus: Corpus, seed: int) -> None:
    rng = random.Random(f"area {seed}")
    centre, radius = point(rng), 10 ** rng.uniform(5.5, 7.3)
    query = {"geo_distance": {"distance": radius, "at": centre}}
    corpus.check(query, "at", lambda at: metres_between(at, centre) <= radius)

    (left, bottom), (right, top) = sorted([point(rng), point(rng)], key=lambda corner: corner[1])
    corpus.check(
        {"geo_bounding_box": {"at": {"top_left": [left, top], "bottom_right": [right, bottom]}}},
        "at",
        lambda at: bottom <= at[1] <= top and (at[0] - left) % 360 <= (right - left) % 360,
    )


MODES: dict[str, Callable[[list[float]], float]] = {
    "avg": mean,
    "sum": sum,
    "min": min,
    "max": max,
    "none": lambda _: 0,
}


def nested(path: str, mode: str, query: Json) -> Json:
    return {"nested": {"path": path, "score_mode": mode, "query": query}}


def scored_by(field: str, least: int) -> Json:
    query = {"range": {field: {"gte": least}}}
    return {"function_score": {"query": query, "field_value_factor": {"field": field}}}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("least", [0, 60, 99])
def test_nested_scores(corpus: Corpus, mode: str, least: int) -> None:
    def values(rows: list[Json]) -> list[float]:
        return [row["n"] for row in rows if row["n"] >= least]

    def expected(scores: Callable[[list[Json]], list[float]]) -> Any:
        found = {key: scores(source["rows"]) for key, source in corpus.documents.items()}
        return pytest.approx({key: MODES[mode](each) for key, each in found.items() if each})

    cells = scored_by("rows.cells.n", least)
    assert corpus.scores(nested("rows", mode, scored_by("rows.n", least))) == expected(values)
    assert corpus.scores(nested("rows.cells", mode, cells)) == expected(
        lambda rows: values([cell for row in rows for cell in row["cells"]])
    )
    assert corpus.scores(nested("rows", mode, nested("rows.cells", "max", cells))) == expected(
        lambda rows: [max(found) for row in rows if (found := values(row["cells"]))]
    )
