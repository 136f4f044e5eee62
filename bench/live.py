"""Search beside Lucene on indices in use: as loaded, never force-merged, a tenth updated."""

import subprocess
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from bench.engines import lucene, native
from bench.report import table
from bench.run import ROOT, Run
from bench.search import compare_modes, differences, require_agreement

ENGINES = {"shoal": native, "Lucene": lucene}
UPDATE_EVERY = 10


def live_index(run: Run, engine: str) -> Path:
    corpus = run.corpus("en")

    def build(folder: Path) -> None:
        command = ENGINES[engine].index_command(corpus, folder, merge=False)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=ROOT)
        with run.scratch() as scratch:
            updates = scratch / "updates.jsonl"
            with corpus.open("rb") as lines, updates.open("wb") as out:
                out.writelines(islice(lines, 0, None, UPDATE_EVERY))
            ENGINES[engine].update(updates, folder)

    return run.kept(f"{engine.lower()}-live", build)


def measure(run: Run) -> None:
    queries = run.queries()
    folders = {name: live_index(run, name) for name in ENGINES}
    with ExitStack() as stack:
        searchers = {
            name: stack.enter_context(engine.searcher(folders[name], queries))
            for name, engine in ENGINES.items()
        }
        # Deleted documents weigh in the scores until a merge drops them, so only counts can agree.
        differing = differences(searchers["shoal"], searchers["Lucene"], queries, scores=False)
        compare_modes(run, searchers, list(queries), "Live: ")
        states = [[name, *searcher.state()] for name, searcher in searchers.items()]
    table("The live indices", ["", "Segments", "Deleted documents"], states)
    require_agreement("Hit counts", differing, queries)
