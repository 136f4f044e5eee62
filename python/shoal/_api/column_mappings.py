"""The mapping that a new column gets, where dynamic templates have the first word."""

from __future__ import annotations

import re
from collections.abc import Iterable

import msgspec

from shoal._cluster.state import Json

_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}
_AS_JSON = {"text": "string", "keyword": "string"}


def column_mapping(name: str, kind: str, templates: Iterable[Json]) -> Json | None:
    """`None` leaves it to the template that fits. That will not do for a column with fractions,
    which the index would take for whole numbers if its first cell is one."""
    rules = (rule for template in templates for rule in template.values())
    rule = next((it for it in rules if _fits(it, name, _AS_JSON.get(kind, kind))), None)
    if rule is None:
        return _TEXT if kind == "text" else {"type": kind}
    if kind != "double":
        return None
    text = msgspec.json.encode({"type": kind} | rule.get("mapping", {})).decode()
    leaf = msgspec.json.encode(name.rpartition(".")[2]).decode()[1:-1]
    text = text.replace("{dynamic_type}", kind).replace("{name}", leaf)
    return msgspec.json.decode(text, type=Json)


def _fits(rule: Json, name: str, kind: str) -> bool:
    def matches(key: str, value: str) -> bool:
        patterns = rule[key] if isinstance(rule[key], list) else [rule[key]]
        if rule.get("match_pattern") != "regex" or key.endswith("_type"):
            patterns = [".*".join(map(re.escape, it.split("*"))) for it in patterns]
        try:
            return any(re.fullmatch(it, value) for it in patterns)
        except re.error:  # Syntax that only the index knows, so the template may well fit.
            return "unmatch" not in key

    subjects = {"{}": name.rpartition(".")[2], "path_{}": name, "{}_mapping_type": kind}
    return all(
        matches(key, value) == wanted
        for form, value in subjects.items()
        for key, wanted in ((form.format("match"), True), (form.format("unmatch"), False))
        if rule.get(key)
    )
