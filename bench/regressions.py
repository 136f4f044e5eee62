"""A short pass over the hot paths that needs no download, for CI.

    python -m bench.regressions [--record]

It fails only when a ratio to the reference is below half of the one in recorded.json, which is more
than noise can do. pytest-benchmark's own results are kept in .benchmarks/hot-paths.json.
"""

import argparse
import json
import sys
from pathlib import Path

from bench import kernels
from bench.report import ratio, table
from bench.run import ROOT
from shoal._core import BUILD_PROFILE

RECORDED = Path(__file__).with_name("recorded.json")
RESULTS = ROOT / ".benchmarks" / "hot-paths.json"
DOCUMENTS = 10_000


def fallen(ratios: dict[str, float], recorded: dict[str, float]) -> list[str]:
    return [name for name, value in ratios.items() if value < recorded[name] / 2]


def main() -> None:
    parser = argparse.ArgumentParser(description="Holds the hot paths to their recorded speed.")
    parser.add_argument("--record", action="store_true", help="make this run the one to hold to")
    record = parser.parse_args().record
    if BUILD_PROFILE != "release":
        sys.exit("this is a debug build, whose timings mean nothing: run ci/develop.sh --release")
    RESULTS.parent.mkdir(exist_ok=True)
    stats = kernels.timed(RESULTS, "generated", DOCUMENTS, seed=0, rounds=5, seconds=0.1)
    # The least time is the one that a busy machine disturbs least.
    ratios = {name: theirs["min"] / ours["min"] for name, (ours, theirs) in stats.items()}
    if record:
        rounded = {name: round(value, 1) for name, value in ratios.items()}
        RECORDED.write_text(json.dumps(rounded, indent=2) + "\n")
    recorded = json.loads(RECORDED.read_text())
    table(
        "Hot paths beside the reference",
        ["", "Now", "Recorded"],
        ([name, ratio(value), ratio(recorded[name])] for name, value in ratios.items()),
    )
    if slow := fallen(ratios, recorded):
        sys.exit(f"below half of the recorded ratio: {', '.join(slow)}")


if __name__ == "__main__":
    main()
