"""The Python spellings of a query, as Elasticsearch's JSON."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Mapping
from typing import Any

import msgspec

from shoal._errors import BadRequest
from shoal._readers.objects import simplified, to_json

Query = str | Mapping[str, Any]
"""A string is in the syntax of `query_string`."""
Filter = Query | list[Query] | tuple[Query, ...]


def combined(query: Query | None, filter: Filter | None) -> Mapping[str, Any] | None:
    """The query, among the documents that pass every filter."""
    if filter is None:
        if query is None or (type(query) is dict and "query" not in query):
            return query
        return _spelled(query)
    filters = filter if isinstance(filter, list | tuple) else [filter]
    scoring = [] if query is None else [_spelled(query)]
    return {"bool": {"must": scoring, "filter": [_spelled(each) for each in filters]}}


def encode(body: Mapping[str, Any]) -> bytes:
    return to_json(body, _encode)


def _spelled(query: Query) -> Mapping[str, Any]:
    if isinstance(query, str):
        return {"query_string": {"query": query}}
    if not isinstance(query, Mapping):
        raise BadRequest(f"a query is a str or a dict, not {type(query).__name__}")
    if "query" in query:
        raise BadRequest('give the query itself, and not a request body with "query" around it')
    return query


def _with_bitmaps(value: Any) -> Any:
    # Known by its module, so that a search without one does not import pyroaring.
    if not any(kind.__module__ == "pyroaring" for kind in type(value).__mro__):
        return simplified(value)
    from pyroaring import AbstractBitMap64, BitMap64

    wide = value if isinstance(value, AbstractBitMap64) else BitMap64(value)
    return {"bitmap": b2a_base64(wide.serialize(), newline=False).decode()}


_encode = msgspec.json.Encoder(enc_hook=_with_bitmaps).encode
