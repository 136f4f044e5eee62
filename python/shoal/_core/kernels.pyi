"""The hot paths one at a time, for the benchmarks. The package itself does not use these."""

from collections.abc import Sequence
from typing import final

__all__ = ["Texts", "analyze", "build_fst", "top_k"]

def analyze(analyzer: str, texts: Sequence[str]) -> tuple[int, int]:
    """How many terms a built-in analyzer makes, and their size in UTF-8."""

def build_fst(terms: Sequence[bytes], probe: bytes) -> int | None:
    """Builds an FST from sorted terms to their ordinals, and looks `probe` up in it."""

def top_k(scores: bytes, k: int) -> list[int]:
    """The places of the `k` best in an array of 32-bit floats, the best first."""

@final
class Texts:
    """A segment in memory, indexed by the standard analyzer."""

    def __new__(cls, texts: Sequence[str]) -> Texts: ...
    def intersect(self, queries: Sequence[Sequence[str]]) -> list[int]:
        """Counts the texts that have all the terms of each query."""

    def score(self, terms: Sequence[str]) -> list[float]:
        """Sums each term's BM25 scores in all texts."""
