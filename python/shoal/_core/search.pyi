"""Searching the shards of a node. Bodies and answers cross as JSON bytes.

Every class is safe across threads and releases the GIL while it works. Several shards run in
parallel on the runtime's threads, and a single shard on the caller's.
"""

from collections.abc import Sequence
from typing import Self, TypeAlias, final

from shoal._core.mapping import Mapping
from shoal._core.shard import Runtime, Shard

__all__ = ["Mode", "Ranked", "Searcher", "check_query"]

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

def check_query(index: str, mapping: Mapping, settings: bytes, query: bytes) -> None:
    """Raises if the index would refuse the query."""
