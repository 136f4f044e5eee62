"""A document on its way through a pipeline, and the dotted paths into it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Final

import msgspec

from shoal._cluster.state import ClusterState, Json
from shoal._errors import BadRequest

METADATA = ("_index", "_id", "_routing", "_version", "_version_type")
CONDITIONS = ("_if_seq_no", "_if_primary_term")
MISSING: Final[Any] = object()

_MAX_DEPTH = 100


class Dropped(Exception):
    """Ends all processing of a document, which is then not indexed."""


class Document:
    """A path leads into the source, to metadata such as `_id`, or under `_ingest`. A number in it
    picks an item of a list."""

    def __init__(self, state: ClusterState, source: Json, metadata: Json) -> None:
        self.state = state
        self.source = source
        self.metadata = {name: value for name, value in metadata.items() if value is not None}
        self.ingest: Json = {"timestamp": datetime.now(UTC).isoformat().replace("+00:00", "Z")}
        self.pipelines: list[str] = []
        """Those that are running, outermost first."""
        self.depth = 0
        self.steps = 0
        self.trace: list[Json] | None = None
        """What each processor did, in a verbose simulation."""

    def find(self, path: str) -> Any:
        """The value, or `MISSING`."""
        value, keys = self._root(path)
        for key in keys:
            value = _child(value, key)
        return value

    def get(self, path: str) -> Any:
        if (value := self.find(path)) is MISSING:
            raise BadRequest(f"the document has no field [{path}]")
        return value

    def set(self, path: str, value: Any) -> None:
        """Makes any objects that are missing on the way."""
        parent, (*above, last) = self._root(path)
        for key in above:
            if isinstance(parent, dict) and parent.get(key) is None:
                parent[key] = {}
            parent = _child(parent, key)
        if isinstance(parent, dict):
            parent[last] = value
        elif _child(parent, last) is not MISSING:
            parent[int(last)] = value
        else:
            raise BadRequest(f"cannot set [{path}]: what would hold it is not an object")

    def remove(self, path: str) -> Any:
        self.get(path)
        parent, (*above, last) = self._root(path)
        for key in above:
            parent = _child(parent, key)
        return parent.pop(last if isinstance(parent, dict) else int(last))

    def to_json(self) -> Json:
        """A copy, as `_simulate` shows it."""
        metadata = {name: as_text(value) for name, value in self.metadata.items()}
        return metadata | {"_source": copied(self.source), "_ingest": copied(self.ingest)}

    def _root(self, path: str) -> tuple[Any, list[str]]:
        keys = path.split(".")
        if not path or len(keys) > _MAX_DEPTH:
            raise BadRequest(f"a field's path has from 1 to {_MAX_DEPTH} parts, unlike [{path}]")
        if len(keys) > 1 and keys[0] in ("_source", "_ingest"):
            return self.source if keys[0] == "_source" else self.ingest, keys[1:]
        return self.metadata if keys[0] in METADATA + CONDITIONS else self.source, keys


Step = Callable[[Document], None]
"""What a processor does. It raises a `shoal.Error` to fail."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encoded(value).decode()


def copied(value: Any) -> Any:
    return decoded(encoded(value), "a value") if isinstance(value, dict | list) else value


def encoded(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except RecursionError:
        raise BadRequest("the pipeline has nested the document too deeply") from None


def decoded(data: bytes | str, what: str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadRequest(f"{what} is not JSON: {error}") from None


def _child(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return value.get(key, MISSING)
    if isinstance(value, list) and key.isascii() and key.isdigit() and len(key) < 10:
        return value[int(key)] if int(key) < len(value) else MISSING
    return MISSING
