"""Moving an alias on to a new index when the current one is old or large enough."""

from __future__ import annotations

import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.admin import stats
from shoal._actions.indices.alias_rules import check_aliases
from shoal._actions.indices.new_index import IndexBody, NewIndex
from shoal._actions.resolve.expressions import check_open
from shoal._actions.resolve.names import resolve_date_math
from shoal._actions.resolve.targets import write_index
from shoal._coordinator.coordinator import Coordinator
from shoal._core.settings import parse_bytes, parse_seconds
from shoal._errors import BadRequest, Conflict, Error, invalid_request, not_to_be_repeated
from shoal._state.blocks import check_access
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json


def _parse_count(text: str) -> int:
    return bodies.parse(text, int, "a rollover condition")


_MEASURES: dict[str, Callable[[str], float]] = {
    "age": parse_seconds,
    "docs": _parse_count,
    "size": parse_bytes,
    "primary_shard_docs": _parse_count,
    "primary_shard_size": parse_bytes,
}


class _Rollover(IndexBody):
    conditions: dict[str, str | int] = msgspec.field(default_factory=dict)


def rollover(
    c: Coordinator, alias: str, new_index: str | None, body: Json | None, *, dry_run: bool = False
) -> Json:
    request = bodies.parse(body, _Rollover, "the rollover")
    alias = resolve_date_math(alias)
    old = _current(c.state, alias)
    new = NewIndex(c, new_index or _next_name(old), request.layer())

    def change(state: ClusterState) -> ClusterState:
        if _current(state, alias).uuid != old.uuid:
            raise Conflict(f"another request has just rolled [{alias}] over")
        return _rolled(new.add_to(state), alias, old.name, new.name)

    change(c.state)  # What would be refused is refused now, whatever the conditions say.
    met = _evaluate(c, old, request.conditions)
    least = [holds for name, holds in met.items() if name.startswith("[min_")]
    most = [holds for name, holds in met.items() if name.startswith("[max_")]
    rolls = not dry_run and all(least) and (any(most) or not met)
    if rolls:
        try:
            c.start_copies(c.update(change).indices[new.name])
        except Error as error:
            raise not_to_be_repeated(error, f"[{alias}] may have been rolled over") from None
    return {
        "acknowledged": rolls,
        "shards_acknowledged": rolls,
        "old_index": old.name,
        "new_index": new.name,
        "rolled_over": rolls,
        "dry_run": dry_run,
        "lazy": False,
        "conditions": met,
    }


def _current(state: ClusterState, alias: str) -> IndexMetadata:
    if alias not in state.aliases:
        raise BadRequest(f"only an alias can be rolled over, and [{alias}] is none")
    index = write_index(state, alias)
    check_access(index, "write_metadata")
    return index


def _next_name(old: IndexMetadata) -> str:
    """Counts on from the name as it was given, so that its date math moves on too."""
    given = str(old.settings["index.provided_name"])
    closing = ">" if given.startswith("<") else ""
    stem, dash, number = given.removesuffix(closing).rpartition("-")
    if not (dash and number.isascii() and number.isdigit()):
        raise BadRequest(f"[{old.name}] does not end in a dash and a number, so name the new index")
    return f"{stem}-{int(number) + 1:06}{closing}"


def _evaluate(c: Coordinator, index: IndexMetadata, conditions: dict[str, str | int]) -> Json:
    if not conditions:
        return {}
    check_open(index)
    shards = [shard for shard in stats.shards(c, index.name) if shard.primary]
    docs, sizes = [shard.docs or 0 for shard in shards], [shard.size or 0 for shard in shards]
    measured = {
        "age": time.time() - int(str(index.settings["index.creation_date"])) / 1000,
        "docs": sum(docs),
        "size": sum(sizes),
        "primary_shard_docs": max(docs),
        "primary_shard_size": max(sizes),
    }
    met = {}
    for name, limit in conditions.items():
        bound, _, measure = name.partition("_")
        if bound not in ("min", "max") or measure not in _MEASURES:
            raise bodies.malformed("the rollover", f"there is no condition [{name}]")
        met[f"[{name}: {limit}]"] = measured[measure] >= _MEASURES[measure](str(limit))
    if not any(name.startswith("max_") for name in conditions):
        raise invalid_request("min_ conditions only hold a rollover back; add a max_ condition")
    return met


def _rolled(state: ClusterState, name: str, old_name: str, new_name: str) -> ClusterState:
    """An alias with an explicit write index keeps the old index for reading. Others leave it."""
    old, new = state.indices[old_name], state.indices[new_name]
    if name in new.aliases:
        raise BadRequest(
            f"a template or the request gives [{new_name}] the alias [{name}], "
            "which the rollover itself must move; take it out of there"
        )
    alias = old.aliases[name]
    kept = {key: value for key, value in old.aliases.items() if key != name}
    if alias.is_write_index:
        kept[name] = replace(alias, is_write_index=False)
    state = state.with_indices(
        replace(old, aliases=kept), replace(new, aliases=new.aliases | {name: alias})
    )
    check_aliases(state, [name])
    return state
