"""Searching the shards of a node. Bodies and answers cross as JSON bytes.

Every class is safe across threads and releases the GIL while it works. Several shards run in
parallel on the runtime's threads, and a single shard on the caller's.
"""

from collections.abc import Sequence
from typing import Self, TypeAlias, final

from shoal._core.mapping import Mapping
from shoal._core.shard import Runtime, Shard

__all__ = ["Gathering", "Mode", "Ranked", "Searcher", "Unfetched", "check_query"]

_Index: TypeAlias = tuple[
    str, Sequence[str], Mapping, bytes, bytes | None, Sequence[tuple[int, Shard | str]]
]
_Brief: TypeAlias = tuple[int | None, float | None, list[str], list[float | None], list[str]]

@final
class Mode:
    """The options of a search that are not in its body. An id makes it a search of that kind."""

    def __new__(
        cls,
        *,
        dfs: bool,
        allow_partial: bool,
        total_as_int: bool,
        typed_keys: bool,
        named_query_scores: bool,
        pre_filter_shard_size: int,
        max_buckets: int,
        scroll_id: str | None,
        pit_id: str | None,
    ) -> Self: ...

@final
class Searcher:
    """Shards to search, in the order that breaks ties. Each call sees their latest refresh."""

    def __new__(cls, runtime: Runtime, node: str, indices: Sequence[_Index]) -> Self:
        """An index is its name, aliases, mapping, nested settings, the filter of the aliases that
        led to it, and its shards by number: each a copy, or the reason that there is none."""
    @property
    def shard_count(self) -> int: ...
    def frozen(self) -> Searcher:
        """One that keeps seeing the shards as they are now. As a scroll it also remembers how far
        its answers have come, so its pages must be asked for one at a time."""
    def query(self, body: bytes, mode: Mode) -> Ranked:
        """The query phase."""
    def answer(self, body: bytes, mode: Mode) -> bytes:
        """Both phases: the answer of `_search`."""
    def brief(self, body: bytes, mode: Mode) -> _Brief:
        """Fetches nothing: the total, the best score, and the hits' ids, scores and indices."""
    def many(self, bodies: Sequence[bytes], mode: Mode) -> tuple[list[str], list[float], list[int]]:
        """Searches in parallel: all ids and all scores, end to end, and how many each found."""
    def gather(self, body: bytes, mode: Mode, ids_only: bool) -> Gathering:
        """Starts a search whose shards the nodes will answer for. It uses no copy of its own."""
    def statistics(self, tasks: Sequence[bytes]) -> list[bytes]:
        """For each `Gathering.task`, what the copies here add to the statistics of DFS."""
    def rank(self, tasks: Sequence[bytes]) -> tuple[list[bytes], Unfetched | None]:
        """For each `Gathering.task`, the query phase on the copies here. The hits of short pages
        come fetched. The searcher must list the same shards as the one that made the tasks."""
    def values(self, field: str, body: bytes) -> bytes:
        """An integer field's values among the matches, as a portable 64-bit roaring bitmap."""
    def explain(self, id: str, body: bytes) -> tuple[bool, bytes] | None:
        """Whether the document matches, and the explanation; `None` if there is no document."""
    def validate(self, body: bytes) -> list[tuple[bool, str]]:
        """For each index, whether the query is valid, and then its meaning or else its fault."""
    def can_match(self, body: bytes) -> list[bool]:
        """For each index, false if the ranges of its values rule the query out."""

@final
class Ranked:
    """A search whose shards have each ranked their own hits."""

    def lists(self) -> tuple[bytes, bytes, bytes, int]:
        """The arguments of `_kernels.merge.merge`, whose result is the `order` to go on with."""
    def answer(self, order: Sequence[int]) -> bytes: ...
    def brief(self, order: Sequence[int]) -> _Brief: ...

@final
class Gathering:
    """The coordinator's side of a search across nodes, for one thread. A shard is named by its
    place among the searcher's."""

    @property
    def needs_statistics(self) -> bool: ...
    def task(self) -> bytes:
        """The request for the nodes, with the statistics that were added so far."""
    def add_statistics(self, statistics: bytes) -> None: ...
    def add_results(self, results: bytes) -> list[int]:
        """Returns the shards that failed in a way that another copy may not."""
    def fail(self, place: int, node: str, kind: str, status: int, reason: str) -> None:
        """Records why a shard has no results."""
    def restart(self) -> None:
        """Forgets all results, but not the statistics."""
    def lists(self) -> tuple[bytes, bytes, bytes, int]:
        """As for `Ranked`. Raises if too many shards failed."""
    def choose(self, order: Sequence[int]) -> None: ...
    def wanted(self, places: Sequence[int]) -> bytes:
        """The winners on these shards, for `Unfetched.fetch`."""
    def add_hits(self, hits: bytes) -> None: ...
    def groups(self) -> list[Gathering]:
        """The searches for the `inner_hits` of a `collapse`, to complete and pass to `answer`."""
    def answer(self, groups: Sequence[Gathering]) -> bytes: ...
    def brief(self) -> _Brief: ...

@final
class Unfetched:
    """The hits that a node has ranked for long pages, with the snapshots that they are in."""

    def fetch(self, wanted: Sequence[bytes]) -> list[bytes | None]:
        """For each task, the hits that are wanted, unless they were sent with its results."""

def check_query(index: str, mapping: Mapping, settings: bytes, query: bytes) -> None:
    """Raises if the index would refuse the query."""
