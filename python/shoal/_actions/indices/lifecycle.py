"""The life of an index: create, describe, close, open and delete."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.indices.alias_rules import render_aliases
from shoal._actions.indices.composition import index_template_for
from shoal._actions.indices.new_index import IndexBody, NewIndex
from shoal._actions.indices.schema import shown
from shoal._actions.indices.settings import describe_settings
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, index_not_found, resolve
from shoal._actions.resolve.names import resolve_date_math
from shoal._actions.resolve.targets import Destination, write_destination
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, Error
from shoal._state import cluster_settings
from shoal._state.blocks import check_access
from shoal._state.cluster_state import MAX_TOMBSTONES, ClusterState, IndexMetadata, Json
from shoal._state.patterns import matches, split_list

_FEATURES = ("aliases", "mappings", "settings")


def create(
    c: Coordinator, name: str, body: Json | None = None, timeout: float | None = None
) -> Json:
    new = NewIndex(c, name, bodies.parse(body, IndexBody, "the index's definition").layer())
    if (index := c.update(new.add_to).indices.get(new.name)) is None:
        # Another request has deleted it already.
        return {"acknowledged": True, "shards_acknowledged": False, "index": new.name}
    try:
        started = c.start_copies(index, timeout)
    except Error:
        # The disk may be full. The index is removed, so that the request can be made again.
        with suppress(Error):
            c.update(lambda state: _without_unstarted(state, index))
        raise
    return {"acknowledged": True, "shards_acknowledged": started, "index": new.name}


def _without_unstarted(state: ClusterState, index: IndexMetadata) -> ClusterState:
    latest = state.indices.get(index.name)
    if not latest or latest.uuid != index.uuid or any(shard.in_sync for shard in latest.shards):
        return state
    return without_indices(state, [latest])


def destination(
    c: Coordinator,
    name: str,
    *,
    require_alias: bool = False,
    create: bool = True,
    timeout: float | None = None,
) -> Destination:
    """Where a write to `name` goes. A missing index is made, if `create` and the settings allow."""
    found = write_destination(c.state, name)
    if require_alias and not (found and found.alias):
        raise index_not_found(c.state, name, " among the aliases, and require_alias is set")
    if not found:
        if not create:
            raise index_not_found(c.state, resolve_date_math(name))
        found = _auto_create(c, name)
    if not found.started:
        c.start_copies(found.index, timeout)
        return write_destination(c.state, name) or found
    return found


def describe(
    c: Coordinator,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    *,
    flat: bool = False,
    include_defaults: bool = False,
    features: Collection[str] | None = None,
) -> Json:
    if unknown := set(features or ()) - set(_FEATURES):
        raise BadRequest(f"features takes {', '.join(_FEATURES)}, not [{min(unknown)}]")
    described: Json = {}
    for index in resolve(c.state, expression, options, closed="allow"):
        check_access(index, "read_metadata")
        parts = {"aliases": render_aliases(index.aliases), "mappings": shown(index.mappings)}
        parts |= describe_settings(index, flat=flat, include_defaults=include_defaults)
        described[index.name] = parts | {f: {} for f in _FEATURES if features and f not in features}
    return described


def close(c: Coordinator, expression: str, options: IndicesOptions = DEFAULTS) -> Json:
    if cluster_settings.value(c.state, "cluster.indices.close.enable") != "true":
        raise BadRequest("the cluster setting cluster.indices.close.enable forbids closing indices")
    changed = _set_closed(c, expression, options, closed=True)
    return {
        "acknowledged": True,
        "shards_acknowledged": bool(changed),
        "indices": {index.name: {"closed": True} for index in changed},
    }


def open_(c: Coordinator, expression: str, options: IndicesOptions = DEFAULTS) -> Json:
    _set_closed(c, expression, options, closed=False)
    return {"acknowledged": True, "shards_acknowledged": True}


def delete(c: Coordinator, expression: str, options: IndicesOptions = DEFAULTS) -> Json:
    def change(state: ClusterState) -> ClusterState:
        cluster_settings.check_named(state, expression, "delete")
        doomed = resolve(
            state, expression, options, expand="open,closed", closed="allow", aliases=False
        )
        return without_indices(state, doomed)

    c.update(change)
    return {"acknowledged": True}


def without_indices(state: ClusterState, doomed: Sequence[IndexMetadata]) -> ClusterState:
    if not doomed:
        return state
    for index in doomed:
        check_access(index, "write_metadata")
    kept = dict(list(state.tombstones.items())[-MAX_TOMBSTONES:])
    state = replace(state, tombstones=kept | {index.uuid: index.name for index in doomed})
    return state.without_entries("indices", *(index.name for index in doomed))


def _set_closed(
    c: Coordinator, expression: str, options: IndicesOptions, *, closed: bool
) -> list[IndexMetadata]:
    changed: list[IndexMetadata] = []

    def change(state: ClusterState) -> ClusterState:
        cluster_settings.check_named(state, expression, "close" if closed else "open")
        expand = "open" if closed else "closed"
        found = resolve(state, expression, options, expand=expand, closed="allow")
        changed[:] = [replace(index, closed=closed) for index in found if index.closed != closed]
        for index in changed:
            check_access(index, "write_metadata")
        return state.with_indices(*changed) if changed else state

    c.update(change)
    return changed


def _auto_create(c: Coordinator, name: str) -> Destination:
    new = NewIndex(c, name, {})

    def change(state: ClusterState) -> ClusterState:
        if new.name in state.indices or new.name in state.aliases:
            return state
        _check_auto_create(state, new.name)
        return new.add_to(state)

    if (made := write_destination(c.update(change), new.name)) is None:
        raise index_not_found(c.state, new.name, ": it was deleted during the write")
    return made


def _check_auto_create(state: ClusterState, name: str) -> None:
    template = index_template_for(state, name)
    allowed = state.index_templates[template].get("allow_auto_create") if template else None
    forbidder = f"the index template [{template}]"
    if allowed is None:
        rule = cluster_settings.value(state, "action.auto_create_index")
        patterns = split_list({"true": "*", "false": "-*"}.get(rule, rule))
        first = next((p for p in patterns if matches(p.lstrip("+-"), name)), "-")
        allowed = not first.startswith("-")
        forbidder = "the cluster setting action.auto_create_index"
    if not allowed:
        raise index_not_found(state, name, f", and {forbidder} forbids making it by a write")
