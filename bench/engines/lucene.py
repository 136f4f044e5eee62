"""Lucene, timed inside its own JVM by LuceneDriver.java."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.engines.distribution import java_home, opensearch_home
from bench.run import OUT

# Lucene leaves out BM25's constant factor k1 + 1, which Elasticsearch keeps.
_SCORE_SCALE = 2.2


def _driver(*arguments: str | Path, cut: bool = False) -> list[str | Path]:
    source, classes = Path(__file__).with_name("LuceneDriver.java"), OUT / "classes"
    libraries, tools = opensearch_home() / "lib" / "*", java_home() / "bin"
    compiled = classes / "LuceneDriver.class"
    if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
        javac = [tools / "javac", "-proc:none", "-cp", libraries, "-d", classes, source]
        subprocess.run(javac, check=True)
    options = [
        "--add-modules=jdk.incubator.vector",
        "--enable-native-access=ALL-UNNAMED",
        "-XX:+UseParallelGC",
        "-Xmx1g",
        f"-Dcut={cut}",
    ]
    return [tools / "java", *options, "-cp", f"{classes}:{libraries}", "LuceneDriver", *arguments]


def index_command(corpus: Path, folder: Path, merge: bool, cut: bool = False) -> list[str | Path]:
    """With `cut`, the texts are terms with spaces between them."""
    return _driver("index", corpus, folder, str(merge), cut=cut)


def update(corpus: Path, folder: Path) -> None:
    subprocess.run(_driver("update", corpus, folder), check=True, stdout=subprocess.DEVNULL)


class Searcher:
    def __init__(self, process: "subprocess.Popen[str]", queries: dict[str, list[str]]) -> None:
        self._process = process
        for kind, texts in queries.items():
            self._ask("prepare", kind, *texts)

    def _ask(self, *request: object) -> list[str]:
        assert self._process.stdin and self._process.stdout
        print(*request, sep="\t", file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise RuntimeError("the Lucene driver has stopped")
        return answer.rstrip("\n").split("\t")

    def times(self, kind: str, k: int, count: bool, two_passes: bool = False) -> list[float]:
        counting = "none" if not count else "separate" if two_passes else "together"
        return [int(nanos) / 1e9 for nanos in self._ask("time", kind, k, counting)]

    def state(self) -> tuple[int, int]:
        """How many segments there are, and how many deleted documents in them."""
        segments, deleted = map(int, self._ask("state"))
        return segments, deleted

    def answers(self, kind: str) -> list[tuple[int, list[float]]]:
        """Each query's count and ten best scores, on Elasticsearch's scale."""
        rows = map(str.split, self._ask("answer", kind))
        return [(int(n), [float(score) * _SCORE_SCALE for score in scores]) for n, *scores in rows]


@contextmanager
def searcher(folder: Path, queries: dict[str, list[str]]) -> Iterator[Searcher]:
    pipe = subprocess.PIPE
    with subprocess.Popen(_driver("search", folder), stdin=pipe, stdout=pipe, text=True) as process:
        yield Searcher(process, queries)
