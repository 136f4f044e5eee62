"""The cluster state: an immutable value that every node holds a copy of.

Nothing here is changed in place, dicts included. A change makes a new state that shares all
that it did not touch, so `is` tells what changed.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import compress, filterfalse
from operator import is_not
from typing import Any, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from shoal._state.index_table import IndexTable
from shoal._state.mappings import Mappings

Entry = TypeVar("Entry")
Json = dict[str, Any]
Settings = dict[str, str | list[str]]
"""Flat settings, with full names and text values: `{"index.refresh_interval": "1s"}`."""

MAX_TOMBSTONES = 500


class Stored(Struct, frozen=True, forbid_unknown_fields=True):
    """A field that a later release added is refused, since writing the entry would drop it."""


class Alias(Stored, frozen=True, omit_defaults=True):
    filter: Json | None = None
    index_routing: str | None = None
    search_routing: str | None = None
    is_write_index: bool | None = None
    is_hidden: bool | None = None


class Member(Stored, frozen=True):
    """A node, for as long as one process runs it."""

    name: str
    session: str
    """A random id for each start, since a node that restarts may have lost what it had not
    synced."""
    transport: str
    http: str
    protocol: int

    @property
    def host(self) -> str:
        return self.transport.rpartition(":")[0].strip("[]")


class Copy(Stored, frozen=True, omit_defaults=True):
    """The master's order to a node to hold a copy."""

    session: str
    ticket: int
    """The state version at which the copy was assigned, which tells it from an earlier one."""
    recovering: bool = False


class Absence(Stored, frozen=True, omit_defaults=True):
    """A copy that was lost, and whose files may still be on its node."""

    since: float
    reason: str
    failures: int = 0
    """How often in a row the copy itself failed, as opposed to its node leaving."""


class ShardRouting(Stored, frozen=True, omit_defaults=True):
    """Where the copies of one shard are, by node id. A node's id is kept in its data folder, so
    a wiped disk is another node."""

    primary: str
    """The primary's node, or empty while there is none."""
    term: int = 1
    in_sync: tuple[str, ...] = ()
    """The copies that hold every acknowledged write, whether or not their nodes are there. Empty
    until the first primary has been made, and never again."""
    copies: dict[str, Copy] = {}
    """The primary, its replicas, and those being built. A cluster of one lists none."""
    away: dict[str, Absence] = {}
    leaving: str = ""
    """The copy to drop once the one that is being built has started."""
    successor: str = ""
    """The replica to which a leaving primary is to hand over."""

    @property
    def started(self) -> list[str]:
        """The nodes that answer reads, the primary's first."""
        replicas = [n for n, c in self.copies.items() if n != self.primary and not c.recovering]
        return [self.primary, *replicas] if self.primary and self.in_sync else replicas

    def without(self, node: str) -> ShardRouting:
        """The routing with that node's copy unassigned. The copy stays in sync until a write misses
        it."""
        return replace(
            self,
            primary="" if node == self.primary else self.primary,
            copies={other: copy for other, copy in self.copies.items() if other != node},
            leaving="" if node == self.leaving else self.leaving,
            successor="" if node in (self.leaving, self.successor) else self.successor,
        )

    def out_of_sync(self, *nodes: str) -> ShardRouting:
        left = tuple(node for node in self.in_sync if node not in nodes)
        return replace(self, in_sync=left or self.in_sync)

    def failed(self, node: str, reason: str, now: float) -> ShardRouting:
        failures = self.away[node].failures if node in self.away else 0
        away = self.away | {node: Absence(now, reason, failures + 1)}
        return replace(self.without(node).out_of_sync(node), away=away)


class IndexMetadata(Stored, frozen=True):
    name: str
    uuid: str
    settings: Settings
    mappings: Mappings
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


class ClusterState(Stored, frozen=True, dict=True):
    """Each dict is a table that the state store keeps one entry at a time."""

    uuid: str
    version: int = 0
    members: dict[str, Member] = {}
    """The members by node id. A cluster of one lists none."""
    eras: dict[str, int] = {}
    """Each version that was put into etcd from a node's disk, to found the cluster or to restore
    it, with the version that it had there. A cluster of one has none."""
    indices: dict[str, IndexMetadata] = {}
    tombstones: dict[str, str] = {}
    """The names of deleted indices by uuid. Only a tombstone lets a node delete data."""
    index_templates: dict[str, Json] = {}
    component_templates: dict[str, Json] = {}
    legacy_templates: dict[str, Json] = {}
    pipelines: dict[str, Json] = {}
    scripts: dict[str, Json] = {}
    fences: dict[str, int] = {}
    """The epoch of the latest claim to each Kafka partition."""
    persistent_settings: Settings = {}
    transient_settings: Settings = {}

    @cached_property
    def index_table(self) -> IndexTable:
        indices = self.indices
        return indices if isinstance(indices, IndexTable) else IndexTable().changed(indices)

    @cached_property
    def aliases(self) -> Mapping[str, list[IndexMetadata]]:
        """The indices behind each alias, in order of name."""
        return self.index_table.aliases

    @property
    def node_count(self) -> int:
        return len(self.members) or 1

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """A cache for results that depend on this state alone, such as resolved names."""
        return {}

    @cached_property
    def by_uuid(self) -> dict[str, IndexMetadata]:
        return self.index_table.by_uuid

    def with_routing(self, uuid: str, number: int, routing: ShardRouting) -> Self:
        index = self.by_uuid[uuid]
        if routing == index.shards[number]:
            return self
        shards = (*index.shards[:number], routing, *index.shards[number + 1 :])
        return self.with_indices(replace(index, shards=shards))

    def with_indices(self, *indices: IndexMetadata) -> Self:
        return replace(self, indices=self.index_table.changed({i.name: i for i in indices}))

    def with_entry(self, table: str, name: str, value: Any) -> Self:
        return replace(self, **{table: getattr(self, table) | {name: value}})

    def without_entries(self, table: str, *names: str) -> Self:
        if table == "indices":
            return replace(self, indices=self.index_table.changed(dict.fromkeys(names)))
        kept = dict(getattr(self, table))
        for name in names:
            kept.pop(name, None)
        return replace(self, **{table: kept})


def changed_entries(before: dict[str, Entry], after: dict[str, Entry]) -> dict[str, Entry | None]:
    """The entries of a table that are new or replaced, and `None` for each that is gone. No Python
    runs for the others, which are nearly all."""
    if before is after:
        return {}
    names = compress(after, map(is_not, after.values(), map(before.get, after)))
    changed: dict[str, Entry | None] = {name: after[name] for name in names}
    if len(before) + sum(name not in before for name in changed) > len(after):
        changed |= dict.fromkeys(filterfalse(after.__contains__, before))
    return changed
