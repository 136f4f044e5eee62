"""Replacing the same documents over and over, with default settings and a search between bulks.

Logs and merges make each resource a sawtooth, so what must level off is its peak.
"""

import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor

import psutil

import shoal
from bench.engines.native import MAPPINGS, query
from bench.meters import disk_mb, memory_mb
from bench.report import progress, ratio, table
from bench.run import Run

DOCUMENTS = 20_000
BULK = 1000
PERIODS = 6
# Long enough for a period to span several flushes and merges.
PASSES_A_PERIOD = 100


def _peaks(run: Run) -> list[list[float]]:
    documents, rng = list(run.documents("en", DOCUMENTS)), random.Random(0)
    passes = 3 if run.limit else PASSES_A_PERIOD
    process, periods = psutil.Process(), []
    with run.scratch() as folder, shoal.open(folder) as db:
        index = db.create_index("en", mappings=MAPPINGS)
        for period in range(1, PERIODS + 1):
            progress(f"updating, period {period} of {PERIODS}")
            samples = []
            for _ in range(passes):
                rng.shuffle(documents)
                for at in range(0, len(documents), BULK):
                    index.bulk(documents[at : at + BULK], id_field="id")
                    index.search(query("or", "desert planet"))
                    files = process.num_fds()
                    samples.append((disk_mb(folder), *memory_mb(process), files))
            periods.append([period * passes * len(documents), *map(max, *samples)])
        index.refresh()
        assert index.count() == len(documents)
    return periods


def measure(run: Run) -> None:
    # In a process of its own, so that what other benchmarks left in memory does not count.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        periods = pool.submit(_peaks, run).result()
    early, late = (map(max, *half) for half in (periods[: PERIODS // 2], periods[PERIODS // 2 :]))
    _, *growth = (ratio(b / a) for a, b in zip(early, late, strict=True))
    table(
        f"Peaks while updating the same {run.at_most(DOCUMENTS):,} documents",
        ["Writes so far", "Disk, MB", "Resident, MB", "Without mapped files, MB", "Open files"],
        [*periods, ["second half / first", *growth]],
    )
