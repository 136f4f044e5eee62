"""Reading and changing the settings of indices."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.indices.schema import Schema, has_analysis
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, invalid_request
from shoal._state import index_settings
from shoal._state.blocks import check_access
from shoal._state.cluster_settings import check_named
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json, Settings
from shoal._state.index_settings import FINAL, RECORDED, REGISTRY
from shoal._state.patterns import matches_any, split_list
from shoal._state.settings import Changes, applied, render

_BLOCKS = ("metadata", "read", "read_only", "write")


def get(
    c: Coordinator,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    *,
    names: str | Iterable[str] | None = None,
    flat: bool = False,
    include_defaults: bool = False,
) -> Json:
    patterns = ["*" if name == "_all" else name for name in split_list(names or "*")]
    described = {}
    for index in resolve(c.state, expression, options, expand="open,closed", closed="allow"):
        check_access(index, "read_metadata")
        parts = describe_settings(index, patterns, flat=flat, include_defaults=include_defaults)
        if any(parts.values()):
            described[index.name] = parts
    return described


def describe_settings(
    index: IndexMetadata, patterns: Iterable[str] = ("*",), *, flat: bool, include_defaults: bool
) -> dict[str, Json]:
    parts = {"settings": index.settings}
    if include_defaults:
        parts["defaults"] = {k: v for k, v in REGISTRY.defaults.items() if k not in index.settings}
    return {
        title: render({k: v for k, v in part.items() if matches_any(patterns, k)}, flat=flat)
        for title, part in parts.items()
    }


def put(
    c: Coordinator,
    expression: str,
    body: Json | None,
    options: IndicesOptions = DEFAULTS,
    *,
    preserve_existing: bool = False,
    reopen: bool = False,
) -> Json:
    """With `reopen`, static settings may change too, without the index being closed."""
    given = bodies.parse(body, Json, "the settings")
    if given.keys() == {"settings"} and isinstance(given["settings"], dict):
        given = given["settings"]
    changes = index_settings.parse(given)
    if not changes:
        raise invalid_request("give at least one setting to change")

    def change(state: ClusterState) -> ClusterState:
        changed = []
        for index in resolve(state, expression, options, expand="open,closed", closed="allow"):
            own = {
                k: v for k, v in changes.items() if not preserve_existing or k not in index.settings
            }
            if (updated := _updated(index, own, state.node_count, reopen=reopen)) is not index:
                changed.append(updated)
        return state.with_indices(*changed) if changed else state

    c.update(change)
    return {"acknowledged": True}


def add_block(
    c: Coordinator, expression: str, block: str, options: IndicesOptions = DEFAULTS
) -> Json:
    names = _set_block(c, expression, block, options, True)
    return {
        "acknowledged": True,
        "shards_acknowledged": True,
        "indices": [{"name": name, "blocked": True} for name in names],
    }


def remove_block(
    c: Coordinator, expression: str, block: str, options: IndicesOptions = DEFAULTS
) -> Json:
    names = _set_block(c, expression, block, options, None)
    return {"acknowledged": True, "indices": [{"name": name, "unblocked": True} for name in names]}


def _set_block(
    c: Coordinator, expression: str, block: str, options: IndicesOptions, value: bool | None
) -> list[str]:
    if block not in _BLOCKS:
        raise BadRequest(f"there is no block [{block}]; the blocks are {', '.join(_BLOCKS)}")
    check_named(c.state, expression, "block" if value else "unblock")
    names = [index.name for index in resolve(c.state, expression, options)]
    if names:
        put(c, ",".join(names), {f"index.blocks.{block}": value})
    return names


def _updated(index: IndexMetadata, changes: Changes, nodes: int, *, reopen: bool) -> IndexMetadata:
    # A block must not stand in the way of its own lifting.
    if not all(name.startswith("index.blocks.") for name in changes):
        check_access(index, "write_metadata")
    fixed = {k: v for k, v in index.settings.items() if matches_any((*RECORDED, *FINAL), k)}
    for name in FINAL:
        if name in changes and changes[name] != index.settings.get(name):
            raise BadRequest(f"[{name}] is fixed when an index is made; reindex into a new one")
    settings = index_settings.with_replicas(applied(index.settings, changes) | fixed, nodes)
    if settings == index.settings:
        return index
    if not (index.closed or reopen) and (static := _static_changes(index.settings, settings)):
        raise BadRequest(
            f"[{static[0]}] cannot change while [{index.name}] is open; "
            "close the index first, or pass reopen=true"
        )
    Schema(index.name, settings, index.mappings, new_analysis=has_analysis(changes))
    return replace(index, settings=settings, settings_version=index.settings_version + 1)


def _static_changes(before: Settings, after: Settings) -> list[str]:
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    return [name for name in changed if not REGISTRY.find(name).dynamic]
