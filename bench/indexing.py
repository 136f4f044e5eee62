"""Loading the English corpus: rate, peak memory and size on disk."""

import statistics
import subprocess
from pathlib import Path

from bench.engines import lucene, native, tantivy_py
from bench.meters import disk_mb, watched
from bench.report import progress, ratio, table
from bench.run import ROOT, Run

ENGINES = {"shoal": native, "Lucene": lucene, "tantivy": tantivy_py}


def merged_index(run: Run, engine: str) -> Path:
    """The corpus as one segment, kept between runs."""
    corpus = run.corpus("en")

    def build(folder: Path) -> None:
        command = ENGINES[engine].index_command(corpus, folder, merge=True)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=ROOT)

    return run.kept(f"{engine.lower()}-en", build)


def measure(run: Run) -> None:
    corpus = run.corpus("en")
    with corpus.open("rb") as lines:  # This also brings it into the page cache.
        documents = sum(1 for _ in lines)
    samples: dict[str, list[tuple[float, ...]]] = {name: [] for name in ENGINES}
    for _ in range(run.rounds):
        for name, engine in ENGINES.items():
            progress(f"indexing with {name}")
            with run.scratch() as folder:
                seconds, peak = watched(engine.index_command(corpus, folder, merge=False))
                samples[name].append((documents / float(seconds), *peak, disk_mb(folder)))

    shoal, *peers = (
        [
            *map(statistics.median, zip(*samples[name], strict=True)),
            disk_mb(merged_index(run, name)),
        ]
        for name in ENGINES
    )
    labels = [
        "Documents a second",
        "Peak resident memory, MB",
        "Peak memory without mapped files, MB",
        "On disk after loading, MB",
        "On disk as one segment, MB",
    ]
    table(
        f"Indexing {documents:,} documents",
        ["", *ENGINES, "shoal / Lucene", "shoal / tantivy"],
        (
            [label, ours, *theirs, *(ratio(ours / peer) for peer in theirs)]
            for label, ours, *theirs in zip(labels, shoal, *peers, strict=True)
        ),
    )
