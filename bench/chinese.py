"""The Chinese corpus: cutting it into words beside Python jieba, and searching it beside Lucene."""

import json
import statistics
import subprocess
import warnings
from pathlib import Path

import shoal
from bench.engines import lucene, native
from bench.meters import MB, each_timed
from bench.report import progress, ratio, table
from bench.run import Run
from bench.search import compare_modes, differences, require_agreement
from shoal._core import kernels


def measure(run: Run) -> None:
    _analysis(run)
    _search(run)


def _load(db: shoal.Database, name: str, analyzer: str, corpus: Path) -> None:
    properties = {"text": {"type": "text", "analyzer": analyzer}}
    index = db.create_index(name, mappings={"dynamic": False, "properties": properties})
    index.load(corpus, id_field="id")
    index.force_merge(max_num_segments=1)
    index.refresh()


def _search(run: Run) -> None:
    """Lucene has no jieba, so it is given the texts and the queries already cut, and finds only
    whole words. A second index of shoal's gets the same, and must give Lucene's answers."""
    queries = run.queries("zh")
    with run.scratch() as folder, shoal.open(folder / "shoal") as db:

        def cut(text: str) -> str:
            answer = db.request("POST", "/_analyze", {"analyzer": "jieba", "text": text})
            return " ".join(token["token"] for token in answer["tokens"])

        progress("indexing Chinese")
        _load(db, "zh", "jieba", run.corpus("zh"))
        with (folder / "cut.jsonl").open("w", encoding="utf-8") as out:
            for document in run.documents("zh"):
                print(json.dumps(document | {"text": cut(document["text"])}), file=out)
        _load(db, "cut", "whitespace", folder / "cut.jsonl")
        command = lucene.index_command(folder / "cut.jsonl", folder / "lucene", True, cut=True)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        ours = native.Searcher(db, "zh", queries)
        words = {kind: list(map(cut, texts)) for kind, texts in queries.items()}
        on_words = native.Searcher(db, "cut", words)
        with lucene.searcher(folder / "lucene", words) as theirs:
            differing = differences(on_words, theirs, queries)
            searchers = {"shoal": ours, "Lucene": theirs, "shoal on whole words": on_words}
            compare_modes(run, searchers, list(queries), "Chinese: ")
    require_agreement("Hit counts and top-10 scores", differing, queries)


def _analysis(run: Run) -> None:
    with warnings.catch_warnings(action="ignore"):
        import jieba
    jieba.setLogLevel("ERROR")

    texts = [document["text"] for document in run.documents("zh")]
    size = sum(len(text.encode()) for text in texts) / MB
    rows = []
    for analyzer, cut in (("jieba", jieba.lcut), ("jieba_search", jieba.lcut_for_search)):
        progress(f"analysing with {analyzer}")
        kernels.analyze(analyzer, texts[:10])  # Both load their dictionaries on first use.
        cut(texts[0])
        times = each_timed(lambda name: kernels.analyze(name, texts), [analyzer] * run.rounds)
        ours, theirs = size / statistics.median(times), size / sum(each_timed(cut, texts))
        rows.append([f"`{analyzer}`", ours, theirs, ratio(ours / theirs)])
    table(
        f"Chinese analysis of {len(texts):,} documents, MB a second",
        ["Analyzer", "shoal", "Python jieba", "shoal / jieba"],
        rows,
    )
