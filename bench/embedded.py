"""What searching from Python costs, and what a second core gives."""

import random
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec

import shoal
from bench.engines.native import query
from bench.indexing import merged_index
from bench.meters import each_timed, typical
from bench.report import progress, ratio, table
from bench.run import Run
from shoal._actions.search.searchers import SearchOptions, resolve

Query = dict[str, Any]

THREADS = 2
# A pass over the queries takes a fraction of a second, too little to time once a round.
PASSES = 5


def _search(index: shoal.Index, asked: Query) -> object:
    found = index.search(asked, size=10, source=False, track_total_hits=False)
    return [(hit.id, hit.score) for hit in found.hits]


def _parallel(run: Run, index: shoal.Index, queries: list[Query]) -> None:
    def one_by_one(share: list[Query]) -> object:
        return [_search(index, asked) for asked in share]

    def from_threads(pool: ThreadPoolExecutor) -> object:
        left = iter(queries)  # Shared, so that neither thread idles while the other has work.
        return list(pool.map(one_by_one, [left] * THREADS))

    with ThreadPoolExecutor(THREADS) as pool:
        ways: dict[str, Callable[[], object]] = {
            "`search` from one thread": partial(one_by_one, queries),
            f"`search` from {THREADS} threads": partial(from_threads, pool),
            "`search_many`": partial(index.search_many, queries, size=10),
        }
        passes = [each_timed(lambda way: way(), ways.values()) for _ in range(PASSES * run.rounds)]
    rates = [len(queries) / statistics.median(times) for times in zip(*passes, strict=True)]
    table(
        f"Top 10 of {len(queries):,} mixed queries",
        ["", "Queries a second", "Beside one thread"],
        ([way, rate, ratio(rate / rates[0])] for way, rate in zip(ways, rates, strict=True)),
    )


def _share_of_python(run: Run, index: shoal.Index, queries: list[Query]) -> None:
    backend = vars(index._backend)["_backend"]
    coordinator = getattr(backend, "_current", backend)._coordinator
    searcher, mode, *_ = resolve(coordinator, index.name, SearchOptions(allow_partial=False))
    bodies = [
        msgspec.json.encode({"query": asked, "size": 10, "track_total_hits": False})
        for asked in queries
    ]
    whole, native = [], []
    for _ in range(PASSES * run.rounds):
        whole.append(each_timed(partial(_search, index), queries))
        native.append(each_timed(lambda body: searcher.brief(body, mode), bodies))
    both = [1e6 * typical(whole), 1e6 * typical(native)]
    table(
        "A `term` search from Python, µs",
        ["With ten ids and scores read", "The native call alone", "Python's share"],
        [[*both, both[0] - both[1]]],
    )


def measure(run: Run) -> None:
    by_kind = {kind: [query(kind, text) for text in texts] for kind, texts in run.queries().items()}
    mixed = [asked for queries in by_kind.values() for asked in queries]
    random.Random(0).shuffle(mixed)
    with shoal.open(merged_index(run, "shoal")) as db:
        progress("searching in parallel")
        _parallel(run, db["en"], mixed)
        _share_of_python(run, db["en"], by_kind["term"])
