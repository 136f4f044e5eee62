"""The cluster state: an immutable value that every node holds a copy of.

Nothing here is changed in place, dicts included. A change makes a new state that shares all
that it did not touch, so `is` tells what changed.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

Json = dict[str, Any]
Settings = dict[str, str | list[str]]
"""Flat, with full names and text values: `{"index.refresh_interval": "1s"}`."""


class Alias(Struct, frozen=True, omit_defaults=True):
    filter: Json | None = None
    index_routing: str | None = None
    search_routing: str | None = None
    is_write_index: bool | None = None
    is_hidden: bool | None = None


class ShardRouting(Struct, frozen=True):
    """Where the copies of one shard are, by node id."""

    primary: str
    term: int = 1
    in_sync: tuple[str, ...] = ()
    """The copies that hold every acknowledged write. Empty until the primary has been made."""


class IndexMetadata(Struct, frozen=True):
    name: str
    uuid: str
    settings: Settings
    mappings: Json
    shards: tuple[ShardRouting, ...]
    routing_shards: int
    """The size of the hash space, a multiple of the number of shards."""
    aliases: dict[str, Alias] = {}
    closed: bool = False
    mapping_version: int = 1
    settings_version: int = 1

    @property
    def hidden(self) -> bool:
        return self.settings.get("index.hidden") == "true"

    @property
    def started(self) -> bool:
        return all(shard.in_sync for shard in self.shards)

    @property
    def replicas(self) -> int:
        return int(str(self.settings["index.number_of_replicas"]))


class ClusterState(Struct, frozen=True, dict=True):
    """Each dict is a table that the state store keeps one entry at a time."""

    uuid: str
    version: int = 0
    indices: dict[str, IndexMetadata] = {}
    tombstones: dict[str, str] = {}
    """The names of deleted indices by uuid. Only a tombstone lets a node delete data."""
    index_templates: dict[str, Json] = {}
    component_templates: dict[str, Json] = {}
    legacy_templates: dict[str, Json] = {}
    pipelines: dict[str, Json] = {}
    scripts: dict[str, Json] = {}
    persistent_settings: Settings = {}
    transient_settings: Settings = {}

    @cached_property
    def aliases(self) -> dict[str, list[IndexMetadata]]:
        """The indices behind each alias."""
        found: dict[str, list[IndexMetadata]] = {}
        for index in self.indices.values():
            for alias in index.aliases:
                found.setdefault(alias, []).append(index)
        return found

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Room for results that depend on this state alone, such as resolved names."""
        return {}

    def with_indices(self, *indices: IndexMetadata) -> Self:
        return replace(self, indices=self.indices | {index.name: index for index in indices})

    def with_entry(self, table: str, name: str, value: Any) -> Self:
        return replace(self, **{table: getattr(self, table) | {name: value}})

    def without_entries(self, table: str, *names: str) -> Self:
        kept = {name: value for name, value in getattr(self, table).items() if name not in names}
        return replace(self, **{table: kept})
