"""The processors that add, move and remove fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shoal._actions.bodies import as_list
from shoal._actions.ingest.document import MISSING, Document, Step, copied, encoded
from shoal._actions.ingest.options import Options
from shoal._actions.ingest.templates import ESCAPES, Template, text_template, value_template
from shoal._errors import BadRequest
from shoal._state.cluster_state import Json


def set_(options: Options) -> Step:
    field = options.template("field")
    override = options.flag("override", True)
    ignore_empty = options.flag("ignore_empty_value")
    value_for = _value(options, lenient=ignore_empty)

    def step(document: Document) -> None:
        path = field(document)
        if override or document.find(path) in (MISSING, None):
            value = value_for(document)
            if not (ignore_empty and value in (None, "")):
                document.set(path, value)

    return step


def append(options: Options) -> Step:
    field = options.template("field")
    allow_duplicates = options.flag("allow_duplicates", True)
    ignore_empty = options.flag("ignore_empty_values")
    value_for = _value(options, lenient=ignore_empty)

    def step(document: Document) -> None:
        path = field(document)
        present = document.find(path)
        items = [] if present is MISSING else _listed(present)
        added = _listed(value_for(document))
        if ignore_empty:
            added = [item for item in added if item not in (None, "")]
        if not allow_duplicates:
            known = set(map(encoded, items))
            added = [item for json, item in _by_json(added).items() if json not in known]
        if added or present is MISSING:
            document.admit(added, path)
            document.place(path, items)
            items += added

    return step


def rename(options: Options) -> Step:
    field, target = options.template("field"), options.template("target_field")
    ignore_missing, override = options.flag("ignore_missing"), options.flag("override")

    def step(document: Document) -> None:
        old, new = field(document), target(document)
        if ignore_missing and document.find(old) is MISSING:
            return
        document.get(old)
        if not override and document.find(new) is not MISSING:
            raise BadRequest(f"cannot rename [{old}]: the document has [{new}] already")
        document.admit(None, new)
        # Taken out first, so that `a` can become `a.b`.
        value = document.remove(old)
        try:
            document.place(new, value)
        except BadRequest:
            document.place(old, value)
            raise

    return step


def remove(options: Options) -> Step:
    ignore_missing = options.flag("ignore_missing")
    if options.has("keep"):
        if options.has("field"):
            raise options.error("keep", "cannot be given with [field]")
        kept = _paths(options, "keep")
        return lambda document: _keep(document.source, {path(document) for path in kept})
    paths = _paths(options, "field")

    def step(document: Document) -> None:
        for path in paths:
            if not ignore_missing or document.find(path(document)) is not MISSING:
                document.remove(path(document))

    return step


def _value(options: Options, *, lenient: bool) -> Callable[[Document], Any]:
    media_type = options.choice("media_type", ESCAPES, "application/json")
    if not options.has("copy_from"):
        value = options.take("value", Any)
        with options.checking("value"):
            return value_template(value, media_type)
    if options.has("value"):
        raise options.error("copy_from", "cannot be given with [value]")
    origin = options.take("copy_from", str)
    return lambda document: (
        None if lenient and document.find(origin) is MISSING else copied(document.get(origin))
    )


def _paths(options: Options, name: str) -> list[Template]:
    texts = as_list(options.take(name, str | list[str]))
    with options.checking(name):
        return [text_template(text) for text in texts]


def _keep(values: Json, paths: set[str]) -> None:
    for key in values.keys() - paths:
        below = {path.removeprefix(f"{key}.") for path in paths if path.startswith(f"{key}.")}
        if not below:
            del values[key]
        elif isinstance(values[key], dict):
            _keep(values[key], below)


def _by_json(items: list[Any]) -> dict[bytes, Any]:
    return {encoded(item): item for item in items}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
