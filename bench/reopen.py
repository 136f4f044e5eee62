"""From opening a cleanly closed folder to the first answer, in a new process."""

import statistics
import subprocess
import sys

from bench.engines import native
from bench.report import table
from bench.run import ROOT, Run

_PROGRAM = """
import sys, time
start = time.perf_counter()
import shoal
imported = time.perf_counter()
with shoal.open(sys.argv[1]) as db:
    opened = time.perf_counter()
    found = db["en"].search({"match": {"text": "the desert planet"}})
    hits = [(hit.id, hit.score, hit.source) for hit in found.hits]
    answered = time.perf_counter()
assert hits
print(imported - start, opened - imported, answered - opened, answered - imported)
"""
_STEPS = [
    "`import shoal`",
    "`shoal.open`, which loads the engine",
    "First search",
    "Open to first answer",
]


def measure(run: Run) -> None:
    with run.scratch() as folder:
        load = native.index_command(run.corpus("en"), folder, merge=False)
        subprocess.run(load, check=True, stdout=subprocess.DEVNULL, cwd=ROOT)
        command = [sys.executable, "-c", _PROGRAM, str(folder)]
        outputs = [subprocess.check_output(command) for _ in range(3 * run.rounds)]
    steps = zip(
        *([1e3 * float(seconds) for seconds in output.split()] for output in outputs), strict=True
    )
    table(
        "Opening the English corpus as it was loaded, ms",
        ["", "median", "slowest"],
        ([label, statistics.median(ms), max(ms)] for label, ms in zip(_STEPS, steps, strict=True)),
    )
