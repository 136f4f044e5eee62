"""The benchmarks time the same work on both sides."""

import random

import pytest

from bench.hot_paths import CASES
from bench.regressions import fallen
from tests.reference.corpora import WORDS, document


@pytest.mark.parametrize("name", CASES)
def test_a_hot_path_agrees_with_the_reference(name):
    rng = random.Random(name)
    texts = [document(rng, id)["body"] for id in range(600)]
    queries = {"term": WORDS[::7], "and": [" ".join(rng.sample(WORDS[:20], 2)) for _ in range(30)]}
    case = CASES[name](texts, queries)
    assert case.agree(case.native(), case.reference())


def test_only_a_fall_below_half_is_a_regression():
    recorded = {"same": 40, "noisy": 40, "slow": 40}
    assert fallen({"same": 41, "noisy": 20, "slow": 19.9}, recorded) == ["slow"]
