"""The hot paths beside the reference. `measure` hands this file to pytest-benchmark."""

import json
import os
import subprocess
import sys

import pytest

from bench.hot_paths import CASES
from bench.report import ratio, table
from bench.run import ROOT, Run

DOCUMENTS = 100_000


@pytest.fixture(scope="module", params=CASES)
def case(request):
    run = Run(limit=None, rounds=1)
    texts = [it["text"] for it in run.documents("en", int(os.environ["SHOAL_BENCH_DOCUMENTS"]))]
    case = CASES[request.param](texts, run.queries())
    assert case.agree(case.native(), case.reference())
    return case


@pytest.mark.parametrize("side", ["native", "reference"])
def test_speed(benchmark, case, side):
    benchmark(getattr(case, side))


def measure(run: Run) -> None:
    documents = run.at_most(DOCUMENTS)
    with run.scratch() as folder:
        options = [
            f"--benchmark-json={folder / 'results.json'}",
            f"--benchmark-min-rounds={run.rounds}",
            f"--benchmark-max-time={0.05 if run.limit else 1}",
            "--benchmark-disable-gc",
            "--benchmark-quiet",
        ]
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-s", __file__, *options],
            env=os.environ | {"SHOAL_BENCH_DOCUMENTS": str(documents)},
            stdout=sys.stderr,
            cwd=ROOT,
            check=True,
        )
        results = json.loads((folder / "results.json").read_text())["benchmarks"]
    micros = {
        (it["params"]["case"], it["params"]["side"]): 1e6 * it["stats"]["median"] for it in results
    }
    rows = ((name, micros[name, "native"], micros[name, "reference"]) for name in CASES)
    table(
        f"Hot paths on {documents:,} documents, µs",
        ["", "shoal", "Reference", "Reference / shoal"],
        ([name, ours, theirs, ratio(theirs / ours)] for name, ours, theirs in rows),
    )
