"""Checking the settings of an index. Their table is `rust/base/src/settings/table.rs`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from shoal._core.settings import index_settings_table, parse_bytes, parse_seconds
from shoal._errors import BadRequest, UnsupportedFormat
from shoal._state.cluster_state import Json, Settings
from shoal._state.settings import Changes, Check, Registry, Setting, flatten, number, one_of

FORMATS = {"index.version.analysis": 2, "index.version.routing": 1}
"""These versions are recorded when an index is made. A change to tokens or to routing gets a new
number, and older indices keep the behaviour of theirs, so that an upgrade never changes how old
data is found."""

RECORDED = ("index.uuid", "index.provided_name", "index.version.*")
FINAL = ("index.number_of_shards", "index.number_of_routing_shards", "index.creation_date")
"""These settings never change, even while the index is closed."""

_count = number(int, 0)


def _duration_from(least_millis: int) -> Check:
    def check(text: str) -> None:
        if parse_seconds(text) < least_millis / 1000:
            raise BadRequest(f"[{text}] is less than {least_millis}ms")

    return check


def _replica_range(text: str) -> None:
    if text != "false":
        least, _, most = text.partition("-")
        _count(least)
        if most != "all":
            number(int, int(least))(most)


def _active_shards(text: str) -> None:
    if text != "all":
        _count(text)


_CHECKS: dict[str, Callable[[Any], Check]] = {
    "text": lambda _: str,
    "list": lambda _: str,
    "choice": lambda choices: one_of(*choices),
    "choice_in_any_case": lambda choices: lambda text: one_of(*choices)(text.lower()),
    "whole": lambda bounds: number(int, *bounds),
    "number": lambda bounds: number(float, *bounds),
    "duration": lambda _: parse_seconds,
    "duration_from_millis": _duration_from,
    "bytes": lambda _: parse_bytes,
    "replica_range": lambda _: _replica_range,
    "active_shards": lambda _: _active_shards,
}
"""For each variant of the table's `Values`, what makes its check from the variant's fields."""


def _setting(row: Json) -> Setting:
    kind, default = row["values"]["kind"], row["default"]
    return Setting(
        [default] if default and kind == "list" else default,
        _CHECKS[kind](row["values"].get("of")),
        dynamic=row["dynamic"],
        takes_list=kind == "list",
    )


REGISTRY = Registry(
    {f"index.{row['name']}": _setting(row) for row in msgspec.json.decode(index_settings_table())},
    refused={
        **dict.fromkeys(RECORDED, "is recorded by shoal and cannot be set"),
        "index.sort.*": "is not supported: documents are kept in the order of writing",
        "index.lifecycle.*": "is not supported: call _rollover and delete old indices yourself",
    },
)


def parse(given: Mapping[str, Any]) -> Changes:
    """Validated flat settings, from any of the ways to write them."""
    changes = {
        name if name.startswith("index.") else f"index.{name}": value
        for name, value in flatten(given).items()
    }
    REGISTRY.validate(changes)
    return changes


def value(settings: Settings, name: str) -> str:
    return str(settings.get(name) or REGISTRY.defaults[name])


def with_replicas(settings: Settings, nodes: int) -> Settings:
    """Settles `number_of_replicas`, which `auto_expand_replicas` overrides."""
    replicas = int(value(settings, "index.number_of_replicas"))
    if (bounds := value(settings, "index.auto_expand_replicas")) != "false":
        least, _, most = bounds.partition("-")
        replicas = max(int(least), nodes - 1 if most == "all" else min(nodes - 1, int(most)))
    return settings | {"index.number_of_replicas": str(replicas)}


def check_formats(index: str, settings: Settings) -> None:
    for name, newest in FORMATS.items():
        if int(str(settings[name])) > newest:
            raise UnsupportedFormat(
                f"the index [{index}] has {name} {settings[name]}, "
                f"but this shoal knows up to {newest}: upgrade shoal"
            )
