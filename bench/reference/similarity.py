"""A term's score from its frequency and the field's length, rounded as Elasticsearch rounds it.

Python computes in 64 bits. Rounding each sum, product, quotient or root to 32 gives exactly what
32-bit arithmetic would.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

_FLOAT = struct.Struct("f")
_EXACT_LENGTHS = 24

Scorer = Callable[[float, int], float]
"""From a frequency and a stored length to a score."""


def f32(value: float) -> float:
    rounded: float = _FLOAT.unpack(_FLOAT.pack(value))[0]
    return rounded


def stored_length(length: int) -> int:
    """What is left of a length kept in one byte: four significant bits of its excess over 24."""
    excess = length - _EXACT_LENGTHS
    if excess <= 0:
        return length
    dropped = max(excess.bit_length() - 4, 0)
    return _EXACT_LENGTHS + (excess >> dropped << dropped)


@dataclass(frozen=True)
class Statistics:
    """Of one field in one shard, and of the terms that score as one."""

    doc_count: int
    total_length: int
    doc_freqs: list[int]


def bm25(statistics: Statistics, boost: float, k1: float = 1.2, b: float = 0.75) -> Scorer:
    """Robertson and Zaragoza, "The Probabilistic Relevance Framework" (2009)."""
    k1, b, docs = f32(k1), f32(b), statistics.doc_count
    idfs = (f32(math.log(1 + (docs - n + 0.5) / (n + 0.5))) for n in statistics.doc_freqs)
    weight = f32(f32(boost * f32(1 + k1)) * f32(sum(idfs)))
    average = f32(statistics.total_length / docs)

    @cache
    def inverse_norm(length: int) -> float:
        return f32(1 / f32(k1 * f32(f32(1 - b) + f32(f32(b * length) / average))))

    def score(freq: float, length: int) -> float:
        return f32(weight - f32(weight / f32(1 + f32(freq * inverse_norm(length)))))

    return score


def classic(statistics: Statistics, boost: float) -> Scorer:
    """TF/IDF."""
    idfs = (f32(math.log((statistics.doc_count + 1) / (n + 1)) + 1) for n in statistics.doc_freqs)
    weight = f32(boost * f32(sum(idfs)))
    return lambda freq, length: f32(f32(f32(math.sqrt(freq)) * weight) * f32(1 / math.sqrt(length)))


def boolean(statistics: Statistics, boost: float) -> Scorer:
    return lambda freq, length: boost


SIMILARITIES: dict[str, Callable[..., Scorer]] = {
    "BM25": bm25,
    "classic": classic,
    "boolean": boolean,
}
