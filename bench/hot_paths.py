"""Each hot path on the workload, natively and in the reference, which must agree.

A case takes the documents' texts and the queries, and prepares the same work for both.
"""

import random
from array import array
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

from bench.reference import analysis, coordinator, heap, similarity
from bench.reference.fields import Field, InvertedField
from bench.reference.fst import Fst
from bench.reference.intersection import intersect
from shoal._core import kernels
from shoal._kernels import merge, routing, split

Queries = dict[str, list[str]]

SHARDS = 8
BULK = 10_000
HITS = 1000


class Case(NamedTuple):
    native: Callable[[], Any]
    reference: Callable[[], Any]
    agree: Callable[[Any, Any], bool] = lambda native, reference: native == reference


def _inverted(texts: list[str]) -> InvertedField:
    return InvertedField(Field("text", {"type": "text"}, {}), [{"text": text} for text in texts])


def _modelled(texts: list[str]) -> list[str]:
    """The reference's tokenizer leaves out some scripts and symbols; these texts have none."""
    return [
        text
        for text in texts
        if all(c < "\xa0" or "\xc0" <= c <= "\xff" or "‐" <= c <= "…" for c in set(text))
    ]


def tokenizing(texts: list[str], queries: Queries) -> Case:
    def agree(native: tuple[int, int], terms: list[list[str]]) -> bool:
        return native == (
            sum(map(len, terms)),
            sum(len("".join(tokens).encode()) for tokens in terms),
        )

    texts = _modelled(texts)
    return Case(
        lambda: kernels.analyze("standard", texts),
        lambda: [analysis.standard(text) for text in texts],
        agree,
    )


def fst_construction(texts: list[str], queries: Queries) -> Case:
    terms = sorted({term.encode() for text in texts for term in analysis.standard(text)})
    probe = terms[len(terms) // 2]
    return Case(lambda: kernels.build_fst(terms, probe), lambda: Fst(terms).get(probe))


def intersection(texts: list[str], queries: Queries) -> Case:
    texts, asked = _modelled(texts), [text.split() for text in queries["and"]]
    native, inverted = kernels.Texts(texts), _inverted(texts)
    return Case(
        lambda: native.intersect(asked),
        lambda: [len(intersect(inverted.postings(term).docs for term in terms)) for terms in asked],
    )


def bm25(texts: list[str], queries: Queries) -> Case:
    def total(term: str) -> float:
        postings = inverted.postings(term)
        counts = similarity.Statistics(
            inverted.doc_count, inverted.total_length, [len(postings.docs)]
        )
        score = similarity.bm25(counts, 1)
        return sum(score(len(at), inverted.lengths[doc]) for doc, at in postings.positions.items())

    texts, terms = _modelled(texts), queries["term"]
    native, inverted = kernels.Texts(texts), _inverted(texts)
    return Case(lambda: native.score(terms), lambda: [total(term) for term in terms])


def top_k(texts: list[str], queries: Queries) -> Case:
    rng = random.Random(0)
    packed = array("f", (rng.expovariate(1) for _ in texts))
    buffer, scores = packed.tobytes(), packed.tolist()
    return Case(
        lambda: kernels.top_k(buffer, 10),
        lambda: [doc for doc, _ in heap.top_k(enumerate(scores), 10)],
    )


def routing_hash(texts: list[str], queries: Queries) -> Case:
    ids, slots = (
        [f"document-{number}" for number in range(BULK)],
        coordinator.routing_shards(SHARDS),
    )
    keys, offsets = "".join(ids).encode(), array("I", accumulate(map(len, ids), initial=0))
    items, shards = memoryview(array("I", range(BULK))), memoryview(array("I", [0] * BULK))
    return Case(
        lambda: routing.route(keys, memoryview(offsets), items, SHARDS, slots, 0, shards),
        lambda: [coordinator.shard_of(id, SHARDS, slots) for id in ids],
        lambda _, reference: shards.tolist() == reference,
    )


def splitting_a_bulk(texts: list[str], queries: Queries) -> Case:
    shards = random.Random(0).choices(range(SHARDS), k=BULK)
    buffer = memoryview(array("I", shards))
    return Case(
        lambda: split.split(buffer, SHARDS),
        lambda: coordinator.split(shards, SHARDS),
        lambda native, reference: [items.tolist() for items in native] == reference,
    )


def merging_hits(texts: list[str], queries: Queries) -> Case:
    rng = random.Random(0)
    lists = [sorted(rng.randbytes(4) for _ in range(HITS)) for _ in range(SHARDS)]
    keys = b"".join(key for keys in lists for key in keys)
    offsets = memoryview(array("Q", range(0, len(keys) + 1, 4)))
    starts = memoryview(array("I", range(0, SHARDS * HITS + 1, HITS)))
    return Case(
        lambda: merge.merge(keys, offsets, starts, HITS),
        lambda: coordinator.merge(lists, HITS),
        lambda native, reference: [divmod(at, HITS) for at in native] == reference,
    )


CASES = {
    "Tokenizing": tokenizing,
    "FST construction": fst_construction,
    "Intersection": intersection,
    "BM25": bm25,
    "Top-k": top_k,
    "Routing hash (Cython)": routing_hash,
    "Splitting a bulk (Cython)": splitting_a_bulk,
    "Merging top-k lists (Cython)": merging_hits,
}
