"""`Database`: a handle on a data folder or a server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec

from shoal._actions.stats import ShardInfo
from shoal._api.backend import Backend
from shoal._api.index import Index
from shoal._api.queries import Filter
from shoal._api.sql_request import sql_request
from shoal._api.sql_result import SqlResult
from shoal._errors import BadRequest
from shoal._readers.objects import to_json


class Database:
    """Made by `shoal.open` or `shoal.connect`. Safe across threads, and a context manager."""

    # Without this, `in` and `for` would try `db[0]`, `db[1]` and so on.
    __iter__ = None

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __getitem__(self, name: str) -> Index:
        """The index, alias or pattern of this name. It need not exist yet."""
        if not isinstance(name, str) or not name.strip(", "):
            raise BadRequest(f'{name!r} is not the name of an index; "*" means all of them')
        return Index(self._backend, name)

    def create_index(
        self,
        name: str,
        *,
        mappings: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        aliases: Mapping[str, Any] | None = None,
    ) -> Index:
        """Makes an index, with what any matching template adds. Raises `IndexExists`."""
        parts = {"mappings": mappings, "settings": settings, "aliases": aliases}
        body = msgspec.json.decode(to_json({k: v for k, v in parts.items() if v is not None}))
        return self[self._backend.create_index(self[name].name, body)]

    def sql(
        self,
        statement: str,
        params: Sequence[Any] = (),
        *,
        filter: Filter | None = None,
        time_zone: str = "Z",
        field_multi_value_leniency: bool = False,
    ) -> SqlResult:
        """Runs a statement, with a value in `params` for each `?`, and returns all its rows."""
        request = sql_request(statement, params, filter, time_zone, field_multi_value_leniency)
        return SqlResult(self._backend.sql(request))

    def shards(self, index: str | None = None) -> list[ShardInfo]:
        """Every copy of every shard, of all indices or of some."""
        return self._backend.shards("" if index is None else self[index].name)

    def health(self, index: str | None = None) -> dict[str, Any]:
        """The answer of `GET /_cluster/health`."""
        return self._backend.health("" if index is None else self[index].name)

    def request(
        self, method: str, path: str, body: Any = None, *, params: Mapping[str, Any] | None = None
    ) -> Any:
        """Makes any REST call, and returns its decoded answer or raises its error."""
        return self._backend.request(method, path, params, body)

    def close(self) -> None:
        """Lets go of the folder or the server. All that was written is on disk by then."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
