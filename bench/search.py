"""Search latency beside Lucene and tantivy, each timed inside its own process, on one segment."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import geometric_mean
from typing import Any

from bench import chart
from bench.engines import lucene, native
from bench.indexing import ENGINES, merged_index
from bench.meters import best, typical
from bench.report import progress, ratio, table
from bench.run import Run

Timer = Callable[[str], list[float]]
"""From a kind of query to the seconds that each query of that kind takes."""
Timers = dict[str, Timer]
Micros = dict[str, list[float]]
"""For each kind of query, each engine's microseconds."""
Samples = dict[tuple[str, str], list[list[float]]]
"""For a kind of query and an engine, the seconds that each query took in each round."""

PER_SECOND = {"µs": 1e6, "ms": 1e3}
MODES = {
    "Top 10": (10, False),
    "Top 10 with an exact count": (10, True),
    "Count": (0, True),
    "Top 100": (100, False),
}
"""How many hits are asked for, and whether the matches are counted."""
MEAN = "geometric mean"
JIT_WARM_UP_SECONDS = 20


def warm_up(timers: list[Timer], kinds: list[str], seconds: float) -> None:
    """Each kind gets an equal time, so that quick queries run often enough to be compiled."""
    turns = 2 * [(timer, kind) for timer in timers for kind in kinds]
    for timer, kind in turns:
        deadline = time.monotonic() + seconds / len(turns)
        while time.monotonic() < deadline:
            timer(kind)


def compare(title: str, timers: Timers, kinds: list[str], rounds: int) -> Micros:
    """Engines take turns, so that a slow spell of the machine falls on them all. Returns
    the best times, which do not charge a JVM for its pauses."""
    progress(title)
    samples: Samples = defaultdict(list)
    for _ in range(rounds):
        for kind in kinds:
            for name, timer in timers.items():
                samples[kind, name].append(timer(kind))
    return report(title, "Query", samples, list(timers), kinds, "µs")


def report(
    title: str, heading: str, samples: Samples, engines: list[str], kinds: list[str], unit: str
) -> Micros:
    """Prints a table of best times and one of medians, and returns the best times in `unit`."""
    (first, *others), scale, tables = engines, PER_SECOND[unit], []
    for name, summary in (("best times", best), ("medians", typical)):
        times = {kind: [scale * summary(samples[kind, who]) for who in engines] for kind in kinds}
        if len(kinds) > 1:
            times[MEAN] = list(map(geometric_mean, zip(*times.values(), strict=True)))
        table(
            f"{title}, {name} in {unit}",
            [heading, *engines, *(f"{who} / {first}" for who in others)],
            (
                [kind, ours, *theirs, *(ratio(peer / ours) for peer in theirs)]
                for kind, (ours, *theirs) in times.items()
            ),
        )
        tables.append(times)
    return tables[0]


def differences(
    ours: native.Searcher,
    theirs: lucene.Searcher,
    queries: dict[str, list[str]],
    *,
    scores: bool = True,
) -> list[str]:
    found = []
    for kind, texts in queries.items():
        for text, a, b in zip(texts, ours.answers(kind), theirs.answers(kind), strict=True):
            close = map(partial(math.isclose, rel_tol=1e-5), a[1], b[1])
            if a[0] != b[0] or len(a[1]) != len(b[1]) or (scores and not all(close)):
                found.append(f"{kind} {text!r}: shoal has {a}, Lucene {b}")
    return found


def require_agreement(what: str, differing: list[str], queries: dict[str, list[str]]) -> None:
    total = sum(map(len, queries.values()))
    print(f"{what} equal Lucene's on {total - len(differing):,} of {total:,} queries.\n")
    if differing:
        sys.exit("\n".join(differing[:10]))


def compare_modes(
    run: Run, searchers: dict[str, Any], kinds: list[str], prefix: str = ""
) -> dict[str, Micros]:
    modes: dict[str, Timers] = {}
    for title, (k, count) in MODES.items():
        timers = {
            name: partial(searcher.times, k=k, count=count) for name, searcher in searchers.items()
        }
        if not k:
            timers.pop("tantivy", None)  # Its binding cannot count without ranking.
        elif count:
            timers["Lucene in two passes"] = partial(timers["Lucene"], two_passes=True)
        modes[title] = timers

    progress("warming up")
    for timer in modes["Top 10"].values():
        for kind in kinds:
            timer(kind)
    compiled = [
        timer for mode in modes.values() for name, timer in mode.items() if "Lucene" in name
    ]
    warm_up(compiled, kinds, 1 if run.limit else JIT_WARM_UP_SECONDS)
    return {
        title: compare(prefix + title, mode, kinds, run.rounds) for title, mode in modes.items()
    }


def measure(run: Run) -> None:
    queries = run.queries()
    folders = {name: merged_index(run, name) for name in ENGINES}
    with ExitStack() as stack:
        searchers = {
            name: stack.enter_context(engine.searcher(folders[name], queries))
            for name, engine in ENGINES.items()
        }
        differing = differences(searchers["shoal"], searchers["Lucene"], queries)
        modes = compare_modes(run, searchers, list(queries))
    require_agreement("Hit counts and top-10 scores", differing, queries)
    if run.chart:
        speedups = {
            title: {kind: theirs / ours for kind, (ours, theirs, *_) in micros.items()}
            for title, micros in modes.items()
        }
        run.chart.write_text(chart.speedups(speedups, "Lucene"), encoding="utf-8")
