"""`Database`: a handle on a data folder or a server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import msgspec

from shoal._actions.admin.stats import ShardInfo
from shoal._api.index import Index
from shoal._api.queries import Filter
from shoal._api.sql_request import sql_request
from shoal._api.sql_result import SqlResult
from shoal._backends.backend import Backend
from shoal._backends.own_writes import OwnWrites
from shoal._errors import BadRequest
from shoal._values.encoding import to_json


class Database:
    """Made by `shoal.open` or `shoal.connect`. Safe across threads, and a context manager."""

    # Without this, `in` and `for` would try `db[0]`, `db[1]` and so on.
    __iter__ = None

    def __init__(self, backend: Backend) -> None:
        self._backend = cast(Backend, OwnWrites(backend))

    def __getitem__(self, name: str) -> Index:
        """Returns a handle on an index, which need not exist yet.

        Args:
            name: The name of an index or an alias. For searches it may also be a pattern such as
                `"logs-*"`, or several names with commas between them.

        Example:
            >>> db["books"].count()
            3
        """
        if not isinstance(name, str) or not name.strip(", "):
            raise BadRequest(f'{name!r} is not the name of an index; "*" means all of them')
        return Index(self._backend, str.__str__(name))

    def create_index(
        self,
        name: str,
        *,
        mappings: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        aliases: Mapping[str, Any] | None = None,
    ) -> Index:
        """Makes an index, with what any matching template adds.

        Args:
            name: The name of the index, in lower case.
            mappings: The types of its fields, as in REST. Other fields are guessed from their
                values.
            settings: Index settings, nested or with dotted names.
            aliases: Further names for the index, each with a dict of its options.

        Raises:
            IndexExists: The name is taken.

        Example:
            >>> mappings = {"properties": {"sku": {"type": "keyword"}}}
            >>> db.create_index("shop", mappings=mappings, settings={"number_of_shards": 2})
            <shoal.Index 'shop'>
        """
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
        """Runs a SQL statement, and returns all its rows.

        Args:
            statement: A statement in Elasticsearch's SQL dialect. A table is an index, an alias or
                a pattern.
            params: A value for each `?` in the statement.
            filter: A query, or a list of them, that every document must pass.
            time_zone: The zone in which dates are read and returned, such as `"Europe/Paris"`.
            field_multi_value_leniency: For a field that has several values, takes one instead of
                failing.

        Example:
            >>> db.sql("SELECT title FROM books WHERE year > ? ORDER BY year", [1970]).rows
            [['Children of Dune'], ['Neuromancer']]
        """
        request = sql_request(statement, params, filter, time_zone, field_multi_value_leniency)
        return SqlResult(self._backend.sql(request))

    def shards(self, index: str | None = None) -> list[ShardInfo]:
        """Lists every copy of every shard.

        Args:
            index: A name, an alias or a pattern. `None` means all indices.

        Example:
            >>> [(copy.shard, copy.state) for copy in db.shards("books") if copy.primary]
            [(0, 'STARTED')]
        """
        return self._backend.shards("" if index is None else self[index].name)

    def health(self, index: str | None = None) -> dict[str, Any]:
        """Returns the answer of `GET /_cluster/health`.

        Args:
            index: A name, an alias or a pattern. `None` means all indices.

        Example:
            >>> db.health("books")["active_primary_shards"]
            1
        """
        return self._backend.health("" if index is None else self[index].name)

    def request(
        self, method: str, path: str, body: Any = None, *, params: Mapping[str, Any] | None = None
    ) -> Any:
        """Makes any REST call, and returns its decoded answer or raises its error.

        Args:
            method: The HTTP method. `HEAD` returns a bool.
            path: The path, which may have a query string.
            body: A value to send as JSON, or a str or bytes to send as it is. For `_bulk` and
                `_msearch`, a list is the lines.
            params: The URL's parameters. Any that is `None` is left out.

        Example:
            >>> db.request("GET", "/books/_source/1", params={"_source": "year"})
            {'year': 1965}
            >>> db.request("HEAD", "/films")
            False
        """
        return self._backend.request(method, path, params, body)

    def close(self) -> None:
        """Lets go of the folder or the server. All that was written is on disk by then.

        Example:
            >>> db.close()
        """
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
