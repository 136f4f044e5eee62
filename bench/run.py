"""One run of the benchmarks: its options, its share of the workload, and its folders."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from bench.report import progress

ROOT = Path(__file__).parents[1]
OUT = Path(os.environ.get("SHOAL_WORKLOAD", ROOT / "bench" / "out")).resolve()


def _workload(name: str, seed: int = 0) -> Path:
    path = OUT / (f"{name}-{seed}.jsonl" if seed else f"{name}.jsonl")
    if not path.exists():
        progress(f"building the workload in {OUT}")
        script = ROOT / "bench" / "workload" / "make.py"
        command = [sys.executable, script, OUT, f"--seed={seed}"]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return path


@dataclass(frozen=True)
class Run:
    limit: int | None
    rounds: int
    seed: int = 0
    chart: Path | None = None

    def at_most(self, documents: int) -> int:
        return min(documents, self.limit or documents)

    def corpus(self, name: str) -> Path:
        """A JSON Lines file, cut to the limit."""
        whole = _workload(name)
        if self.limit is None:
            return whole

        def cut(folder: Path) -> None:
            with whole.open("rb") as lines, (folder / whole.name).open("wb") as out:
                out.writelines(islice(lines, self.limit))

        return self.kept(f"corpus-{name}", cut) / whole.name

    def documents(self, name: str, most: int | None = None) -> Iterator[dict[str, Any]]:
        with self.corpus(name).open("rb") as lines:
            yield from map(json.loads, islice(lines, most))

    def queries(self, language: str = "en") -> dict[str, list[str]]:
        """The queries' texts, by kind."""
        by_kind = defaultdict(list)
        lines = _workload(f"queries-{language}", self.seed).read_bytes().splitlines()
        for query in map(json.loads, lines):
            by_kind[query["kind"]].append(query["text"])
        return dict(by_kind)

    def kept(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder that `build` fills once, and that later runs with this limit find again."""
        folder = OUT / "kept" / f"{name}-{self.limit or 'all'}"
        if not folder.exists():
            progress(f"building {folder}")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            build(partial)
            partial.rename(folder)
        return folder

    def discard_kept(self, engine: str) -> None:
        for folder in (OUT / "kept").glob(f"{engine}-*"):
            shutil.rmtree(folder)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder beside the workload, since the temporary one may be in memory."""
        OUT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=OUT, prefix="scratch-") as folder:
            yield Path(folder)
