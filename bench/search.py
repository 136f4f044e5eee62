"""Search latency beside Lucene and tantivy, each timed inside its own process, on one segment."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import geometric_mean

from bench.engines import lucene, native
from bench.indexing import ENGINES, merged_index
from bench.meters import typical
from bench.report import progress, ratio, table
from bench.run import Run

Timer = Callable[[str], list[float]]
"""From a kind of query to the seconds that each query of that kind takes."""
Timers = dict[str, Timer]

MODES = {"Top 10": (10, False), "Top 10 with an exact count": (10, True), "Top 100": (100, False)}
JIT_WARM_UP_SECONDS = 20


def warm_up(timers: list[Timer], kinds: list[str], seconds: float) -> None:
    """Each kind gets an equal time, so that quick queries run often enough to be compiled."""
    turns = 2 * [(timer, kind) for timer in timers for kind in kinds]
    for timer, kind in turns:
        deadline = time.monotonic() + seconds / len(turns)
        while time.monotonic() < deadline:
            timer(kind)


def compare(title: str, timers: Timers, kinds: list[str], rounds: int) -> None:
    """Engines take turns, so that a slow spell of the machine falls on them all."""
    progress(title)
    samples = defaultdict(list)
    for _ in range(rounds):
        for kind in kinds:
            for name, timer in timers.items():
                samples[kind, name].append(timer(kind))
    micros = {kind: [1e6 * typical(samples[kind, name]) for name in timers] for kind in kinds}
    micros["geometric mean"] = [geometric_mean(it) for it in zip(*micros.values(), strict=True)]
    table(
        f"{title}, µs a query",
        ["Query", *timers, *(f"{name} / shoal" for name in list(timers)[1:])],
        (
            [kind, ours, *theirs, *(ratio(it / ours) for it in theirs)]
            for kind, (ours, *theirs) in micros.items()
        ),
    )


def _differences(
    ours: native.Searcher, theirs: lucene.Searcher, queries: dict[str, list[str]]
) -> list[str]:
    differences = []
    for kind, texts in queries.items():
        for text, a, b in zip(texts, ours.answers(kind), theirs.answers(kind), strict=True):
            close = map(partial(math.isclose, rel_tol=1e-5), a[1], b[1])
            if a[0] != b[0] or len(a[1]) != len(b[1]) or not all(close):
                differences.append(f"{kind} {text!r}: shoal has {a}, Lucene {b}")
    return differences


def measure(run: Run) -> None:
    queries = run.queries()
    folders = {name: merged_index(run, name) for name in ENGINES}
    with ExitStack() as stack:
        searchers = {
            name: stack.enter_context(engine.searcher(folders[name], queries))
            for name, engine in ENGINES.items()
        }
        modes: dict[str, Timers] = {}
        for title, (k, count) in MODES.items():
            timers = {name: partial(it.times, k=k, count=count) for name, it in searchers.items()}
            if count:
                timers["Lucene in two passes"] = partial(timers["Lucene"], two_passes=True)
            modes[title] = timers

        progress("warming up")
        differences = _differences(searchers["shoal"], searchers["Lucene"], queries)
        for kind in queries:
            modes["Top 10"]["tantivy"](kind)
        compiled = [it for mode in modes.values() for name, it in mode.items() if "Lucene" in name]
        warm_up(compiled, list(queries), 1 if run.limit else JIT_WARM_UP_SECONDS)

        for title, timers in modes.items():
            compare(title, timers, list(queries), run.rounds)

    total = sum(map(len, queries.values()))
    agreed = total - len(differences)
    print(f"Hit counts and top-10 scores equal Lucene's on {agreed:,} of {total:,} queries.\n")
    if differences:
        sys.exit("\n".join(differences[:10]))
