"""Adding an index to the cluster state."""

from __future__ import annotations

import time

import msgspec

from shoal import _core
from shoal._actions import bodies
from shoal._actions.indices.alias_rules import check_aliases, parse_alias, render_aliases
from shoal._actions.indices.composition import Definition, definition_for
from shoal._actions.indices.schema import Schema, has_analysis
from shoal._actions.resolve.names import check_index_name, resolve_date_math
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, IndexExists
from shoal._node.folder import random_id
from shoal._state import cluster_settings, index_settings
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json, Settings, ShardRouting
from shoal._state.routing import routing_shards


class IndexBody(bodies.Body):
    """The body that makes an index, and the part of a template that describes one."""

    settings: Json | None = None
    mappings: Json | None = None
    aliases: dict[str, Json | None] | None = None

    def layer(self) -> Json:
        """The definition in the form that `compose` takes, validated as far as it can be alone."""
        layer: Json = {}
        if self.settings is not None:
            layer["settings"] = index_settings.parse(self.settings)
        if self.mappings is not None:
            _core.mapping.check_requested(msgspec.json.encode(self.mappings))
            layer["mappings"] = self.mappings
        if self.aliases is not None:
            parsed = {name: parse_alias(name, body) for name, body in self.aliases.items()}
            layer["aliases"] = render_aliases(parsed)
        return layer


class NewIndex:
    """An index about to be made. All that is not a function of the state is settled here."""

    def __init__(self, c: Coordinator, name: str, layer: Json) -> None:
        self.name = resolve_date_math(name)
        check_index_name(self.name)
        self._primary = c.new_primary
        self._layer = layer
        self._uuid = random_id()
        self._created = str(time.time_ns() // 1_000_000)
        self._provided_name = name

    def add_to(self, state: ClusterState) -> ClusterState:
        self._check_name_is_free(state)
        definition = definition_for(state, self.name, self._layer)
        index = self._metadata(definition, state.node_count)
        _check_shard_limit(state, len(index.shards))
        state = state.with_indices(index)
        check_aliases(state, index.aliases)
        return state

    def _metadata(self, definition: Definition, nodes: int) -> IndexMetadata:
        settings = {"index.creation_date": self._created} | complete(definition.settings, nodes)
        settings |= {"index.uuid": self._uuid, "index.provided_name": self._provided_name}
        is_new = has_analysis(self._layer.get("settings", ()))
        schema = Schema(self.name, settings, definition.mappings, new_analysis=is_new)
        aliases = {
            resolve_date_math(name.replace("{index}", self.name)): parse_alias(name, body)
            for name, body in definition.aliases.items()
        }
        schema.check_filters(aliases)
        return IndexMetadata(
            name=self.name,
            uuid=self._uuid,
            settings=settings,
            mappings=schema.mappings,
            shards=(ShardRouting(self._primary),) * int(str(settings["index.number_of_shards"])),
            routing_shards=routing_shards(settings),
            aliases=aliases,
        )

    def _check_name_is_free(self, state: ClusterState) -> None:
        if existing := state.indices.get(self.name):
            raise IndexExists(
                f"the index [{self.name}] exists already", index=self.name, index_uuid=existing.uuid
            )
        if self.name in state.aliases:
            raise BadRequest(
                f"[{self.name}] cannot name an index: an alias has that name",
                type="invalid_index_name_exception",
                index=self.name,
            )


def complete(settings: Settings, nodes: int = 1) -> Settings:
    """Adds the settings that every index records."""
    shards = str(int(index_settings.value(settings, "index.number_of_shards")))
    major, minor, patch = map(int, _core.VERSION.split("."))
    return index_settings.with_replicas(settings, nodes) | {
        "index.number_of_shards": shards,
        "index.version.created": str(major * 1_000_000 + minor * 10_000 + patch * 100 + 99),
        **{name: str(version) for name, version in index_settings.FORMATS.items()},
    }


def _check_shard_limit(state: ClusterState, more: int) -> None:
    limit = int(cluster_settings.value(state, "cluster.max_shards_per_node"))
    limit *= state.node_count
    shards = state.index_table.open_shards
    if shards + more > limit:
        raise BadRequest(
            f"{shards} shards are open, and {more} more would pass the limit of {limit}: delete or "
            "close some indices, or raise the cluster setting cluster.max_shards_per_node",
            type="validation_exception",
        )
