"""Cutting the Chinese corpus into words on one core, beside Python jieba."""

import statistics
import warnings

from bench.meters import MB, each_timed
from bench.report import progress, ratio, table
from bench.run import Run
from shoal._core import kernels


def measure(run: Run) -> None:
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
