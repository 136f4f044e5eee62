"""`{{field}}` and `{{{field}}}` in the options of processors."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from shoal._actions.ingest.document import MISSING, Document, as_text, encoded
from shoal._errors import BadRequest

Template = Callable[[Document], str]

ESCAPES: dict[str, Callable[[str], str]] = {
    "application/json": lambda text: encoded(text)[1:-1].decode(),
    "text/plain": str,
    "application/x-www-form-urlencoded": quote_plus,
}
"""How two braces escape a value, by `media_type`. Three braces leave it as it is."""

_TAG = re.compile(r"\{\{\{([^{}]*)\}\}\}|\{\{([^{}]*)\}\}")


def text_template(text: str, media_type: str = "application/json") -> Template:
    """A field that is missing or null gives nothing."""
    tags = list(_TAG.finditer(text))
    if not tags:
        return lambda document: text
    for tag in tags:
        if _path(tag)[:1] in "#^/>!=&":
            raise BadRequest(f"a pipeline's template can only name a field, unlike [{tag[0]}]")
    escape = ESCAPES[media_type]

    def filled(document: Document, tag: re.Match[str]) -> str:
        value = document.find(_path(tag))
        if value is MISSING or value is None:
            return ""
        filling = as_text(value) if tag[1] else escape(as_text(value))
        document.allowance.build(len(filling))
        return filling

    return lambda document: _TAG.sub(lambda tag: filled(document, tag), text)


def value_template(value: Any, media_type: str) -> Callable[[Document], Any]:
    """Each string in `value` is a template. Each use gives a new value."""
    if isinstance(value, str):
        return text_template(value, media_type)
    if isinstance(value, list):
        items = [value_template(item, media_type) for item in value]
        return lambda document: [item(document) for item in items]
    if isinstance(value, dict):
        pairs = [(text_template(k), value_template(v, media_type)) for k, v in value.items()]
        return lambda document: {key(document): item(document) for key, item in pairs}
    return lambda document: value


def _path(tag: re.Match[str]) -> str:
    return (tag[1] or tag[2] or "").strip()
