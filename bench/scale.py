"""Ten times the English corpus: how loading, memory and searching grow."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.engines import native
from bench.meters import disk_mb, watched
from bench.report import progress, ratio, table
from bench.run import Run
from bench.search import Timers, compare

FACTOR = 10


def multiplied(corpus: Path, copy: Path, factor: int) -> Path:
    """The corpus many times over. The first member of each line, its id, gets a new number."""
    with copy.open("wb") as out:
        number = 0
        for _ in range(factor):
            with corpus.open("rb") as lines:
                for line in lines:
                    key, _, rest = line.partition(b":")
                    out.write(b"%b:%d%b" % (key, number, rest[rest.index(b",") :]))
                    number += 1
    return copy


def measure(run: Run) -> None:
    queries, corpus = run.queries(), run.corpus("en")
    with run.scratch() as scratch, ExitStack() as stack:
        progress("multiplying the corpus")
        corpora = {"1x": corpus, f"{FACTOR}x": multiplied(corpus, scratch / "en.jsonl", FACTOR)}
        figures = []
        for name, file in corpora.items():
            progress(f"loading {name}")
            seconds, peak = watched(native.index_command(file, scratch / name, merge=False))
            figures.append([float(seconds), peak.private, disk_mb(scratch / name)])
        labels = ["Loading, s", "Peak memory without mapped files, MB", "On disk, MB"]
        table(
            f"{FACTOR} times the corpus",
            ["", *corpora, "Growth"],
            ([label, a, b, ratio(b / a)] for label, a, b in zip(labels, *figures, strict=True)),
        )
        searchers = {
            corpus: stack.enter_context(native.searcher(scratch / corpus, queries))
            for corpus in corpora
        }
        timers: Timers = {
            name: partial(searcher.times, k=10, count=False) for name, searcher in searchers.items()
        }
        for timer in timers.values():
            for kind in queries:
                timer(kind)
        compare("Top 10, as loaded", timers, list(queries), run.rounds)
