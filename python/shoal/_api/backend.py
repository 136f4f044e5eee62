"""What `Database` and `Index` need from whatever holds the data, in this process or in another."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from shoal._actions.get import Get
from shoal._actions.load import Lines, Loaded
from shoal._actions.stats import ShardInfo
from shoal._actions.update import Update
from shoal._actions.write import Write
from shoal._api.results import Document, WriteResult
from shoal._api.search_backend import SearchBackend
from shoal._cluster.state import Json


class Backend(SearchBackend, Protocol):
    """Safe across threads. Every failure is a `shoal.Error`. `index` is a name, an alias or, where
    several indices make sense, an expression; the empty one means all."""

    def create_index(self, name: str, body: Json) -> str:
        """Returns the name with its date math resolved."""

    def write(self, request: Write) -> WriteResult:
        """Deleting a document that is not there gives the result `not_found`, not an error."""

    def update(self, request: Update) -> WriteResult: ...

    def get(self, request: Get) -> Document | None: ...

    def load(self, request: Lines) -> Loaded: ...

    def refresh(self, index: str) -> None: ...

    def flush(self, index: str) -> None: ...

    def force_merge(
        self, index: str, max_num_segments: int | None, only_expunge_deletes: bool
    ) -> None: ...

    def shard_for(self, index: str, id: str, routing: str | None) -> int: ...

    def shards(self, index: str) -> list[ShardInfo]: ...

    def health(self, index: str) -> Json: ...

    def backup(self, destination: Path) -> None:
        """Makes a data folder at this path of the caller's machine."""

    def request(
        self, method: str, path: str, params: Mapping[str, Any] | None, body: Any
    ) -> Any: ...

    def close(self) -> None:
        """May be called again."""
