"""The hot paths beside the reference. `timed` hands this file to pytest-benchmark."""

import json
import os
import random
import string
import subprocess
import sys
from itertools import accumulate
from pathlib import Path
from typing import Literal

import pytest

from bench.hot_paths import CASES, Queries
from bench.report import ratio, table
from bench.run import ROOT, Run

DOCUMENTS = 100_000

Seconds = dict[str, float]
"""pytest-benchmark's statistics: `min`, `median` and so on."""


def _generated(documents: int, seed: int) -> tuple[list[str], Queries]:
    """Made-up words that follow Zipf's law."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(8000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    texts = [
        " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 50))).capitalize() + "."
        for _ in range(documents)
    ]
    pairs = [" ".join(rng.sample(words[:100], 2)) for _ in range(100)]
    return texts, {"term": words[:300:3], "and": pairs}


@pytest.fixture(scope="module")
def workload():
    corpus, documents, seed = json.loads(os.environ["SHOAL_BENCH_WORKLOAD"])
    if corpus == "generated":
        return _generated(documents, seed)
    run = Run(limit=None, rounds=1, seed=seed)
    return [document["text"] for document in run.documents(corpus, documents)], run.queries()


@pytest.fixture(scope="module", params=CASES)
def case(request, workload):
    case = CASES[request.param](*workload)
    assert case.agree(case.native(), case.reference())
    return case


@pytest.mark.parametrize("side", ["native", "reference"])
def test_speed(benchmark, case, side):
    benchmark(getattr(case, side))


def timed(
    results: Path,
    corpus: Literal["en", "generated"],
    documents: int,
    *,
    seed: int,
    rounds: int,
    seconds: float,
) -> dict[str, tuple[Seconds, Seconds]]:
    """Each hot path's times, natively and in the reference."""
    options = [
        f"--benchmark-json={results}",
        f"--benchmark-min-rounds={rounds}",
        f"--benchmark-max-time={seconds}",
        "--benchmark-disable-gc",
        "--benchmark-quiet",
    ]
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-s", __file__, *options],
        env=os.environ | {"SHOAL_BENCH_WORKLOAD": json.dumps([corpus, documents, seed])},
        stdout=sys.stderr,
        cwd=ROOT,
        check=True,
    )
    stats = {
        (benchmark["params"]["case"], benchmark["params"]["side"]): benchmark["stats"]
        for benchmark in json.loads(results.read_text())["benchmarks"]
    }
    return {name: (stats[name, "native"], stats[name, "reference"]) for name in CASES}


def measure(run: Run) -> None:
    documents, seconds = run.at_most(DOCUMENTS), 0.05 if run.limit else 1
    with run.scratch() as folder:
        results = folder / "results.json"
        stats = timed(results, "en", documents, seed=run.seed, rounds=run.rounds, seconds=seconds)
    rows = ((name, *(1e6 * side["median"] for side in sides)) for name, sides in stats.items())
    table(
        f"Hot paths on {documents:,} documents, µs",
        ["", "shoal", "Reference", "Reference / shoal"],
        ([name, ours, theirs, ratio(theirs / ours)] for name, ours, theirs in rows),
    )
