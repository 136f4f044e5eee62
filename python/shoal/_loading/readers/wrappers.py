"""Telling a JSON file that is one document from one object that only holds the records."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection

from shoal._core.readers import outline
from shoal._errors import BadRequest
from shoal._loading.readers.source import Source

WHOLE = "."
"""The value of `records` that makes each object at the top of the file a document."""

_WRAPPED_LISTS = ("data", "results", "records", "rows", "value", "hits", "features")
"""A list of such a name holds records even if it has only one, or the object has an `id`."""
_LISTS_SHOWN = 3


def refuse_wrapper(
    source: Source, id_fields: Collection[str], mapped: Callable[[], Collection[str]]
) -> None:
    """An object that has an id, or whose list is a mapped field, is a document."""
    members = dict(outline(source.head()))
    lists = [
        path
        for path, records in sorted(members.items(), key=lambda member: -member[1])
        if records > 1 or (records and path.rpartition(".")[2] in (*_WRAPPED_LISTS, "items"))
    ]
    if not (lists or _is_table(members)):
        return
    is_named_as_wrapper = any(path in _WRAPPED_LISTS for path in lists)
    ids = {"_id", "_source", *id_fields, *([] if is_named_as_wrapper else ["id"])}
    if not ids.isdisjoint(members):
        return
    if any(path in mapped() for path in lists or members):
        return
    as_one = f"to load the object as one document, give --records {WHOLE}"
    if lists:
        options = " or ".join(f"--records {shlex.quote(path)}" for path in lists[:_LISTS_SHOWN])
        raise BadRequest(
            f"{source.name} is one object with a list of records in it; "
            f"to load the records, give {options}, and {as_one}"
        )
    raise BadRequest(
        f"{source.name} is one object that holds a table, by record or by column; save it as "
        f'an array or as JSON Lines (in pandas, orient="records"), or {as_one}'
    )


def _is_table(members: Collection[str]) -> bool:
    """Whether there are several members at the top, all of them objects with the same keys, or
    the `columns` and `data` that pandas writes."""
    if {"columns", "data"} <= {*members} <= {"columns", "data", "index"}:
        return True
    keys: dict[str, set[str]] = defaultdict(set)
    for path in members:
        top, _, rest = path.partition(".")
        keys[top].update(filter(None, [rest.partition(".")[0]]))
    first, *others = keys.values() or [set()]
    # The last member may be cut short, where the file is longer than its head.
    alike = all(other == first for other in others[:-1])
    return bool(first and others and others[-1]) and alike and others[-1] <= first
