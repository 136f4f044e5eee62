"""Where a request goes: the shards that a search visits, and the one index of a get or a write."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from shoal._actions.resolve.expressions import (
    DEFAULTS,
    IndicesOptions,
    Match,
    check_open,
    find,
    index_not_found,
)
from shoal._actions.resolve.names import resolve_date_math
from shoal._coordinator.reading import PREFERENCES
from shoal._errors import BadRequest
from shoal._state import index_settings
from shoal._state.blocks import check_access
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json
from shoal._state.patterns import split_list
from shoal._state.routing import shard_number

_MEMO_SIZE = 4096


class Target(Struct, frozen=True):
    """An index that a search visits."""

    index: IndexMetadata
    filter: Json | None
    """What the aliases that led here let through."""
    shards: tuple[int, ...]


class Destination(Struct, frozen=True):
    """The index behind the name in a request for one document."""

    index: IndexMetadata
    alias: str | None
    alias_routing: str | None
    routing_required: bool
    copies: int
    """How many copies each shard should have."""
    has_pipeline: bool
    active_shards: str
    started: bool

    def routing(self, given: str | None) -> str | None:
        if self.alias_routing is None:
            return given or None
        if given and given != self.alias_routing:
            raise BadRequest(
                f"the alias [{self.alias}] routes by [{self.alias_routing}], "
                f"so it cannot be used with the routing [{given}]"
            )
        return self.alias_routing

    def shard(self, id: str, routing: str | None) -> int:
        if routing is None and self.routing_required:
            raise self.routing_missing()
        return shard_number(self.index, routing or id)

    def routing_missing(self) -> BadRequest:
        return BadRequest(
            f"the mapping of [{self.index.name}] requires a routing value for each document",
            type="routing_missing_exception",
            index=self.index.name,
        )

    def active_copies(self, wanted: str | None) -> int:
        """How many copies of its shard a write waits for."""
        wanted = wanted or self.active_shards
        if wanted == "1":
            return 1
        if wanted != "all" and not (wanted.isascii() and wanted.isdigit()):
            raise BadRequest(f"wait_for_active_shards takes a number or all, not [{wanted}]")
        return self.copies if wanted == "all" else int(wanted)


def search_targets(
    state: ClusterState,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    routing: str | None = None,
    preference: str | None = None,
) -> tuple[Target, ...]:
    """The targets in order of name. The tuple is the same object while the state stays the same."""
    key = ("search", expression, options, routing, preference)
    targets: tuple[Target, ...] | None = state.memo.get(key)
    if targets is None:
        by_index: dict[str, list[Match]] = {}
        for match in find(state, expression, options):
            by_index.setdefault(match.index.name, []).append(match)
        keys, only = set(split_list(routing or "")), preferred_shards(preference)
        named = set(split_list(expression))
        targets = tuple(
            _target(by_index[name], keys, only, is_named=name in named) for name in sorted(by_index)
        )
        remember(state, key, expression, targets)
    return targets


def read_destination(state: ClusterState, name: str) -> Destination:
    destination: Destination | None = state.memo.get(("read", name))
    if destination is None:
        resolved = resolve_date_math(name)
        behind = state.aliases.get(resolved, [])
        if len(behind) > 1:
            raise BadRequest(
                f"the alias [{resolved}] has {len(behind)} indices, and a document is read from one"
            )
        index = behind[0] if behind else state.indices.get(resolved)
        if index is None:
            raise index_not_found(state, resolved)
        destination = _destination(index, resolved)
        check_access(index, "read")
        remember(state, ("read", name), name, destination)
    return destination


def write_destination(state: ClusterState, name: str) -> Destination | None:
    """`None` if no index or alias has this name."""
    destination: Destination | None = state.memo.get(("write", name))
    if destination is None:
        resolved = resolve_date_math(name)
        index = write_index(state, resolved) if resolved in state.aliases else None
        if not (index := index or state.indices.get(resolved)):
            return None
        destination = _destination(index, resolved)
        check_access(index, "write")
        remember(state, ("write", name), name, destination)
    return destination


def shard_for(state: ClusterState, name: str, id: str, routing: str | None) -> int:
    """The shard that a write of this document to `name` goes to."""
    name = resolve_date_math(name)
    index = write_index(state, name) if name in state.aliases else state.indices.get(name)
    if index is None:
        raise index_not_found(state, name)
    destination = _destination(index, name)
    return destination.shard(id, destination.routing(routing))


def write_index(state: ClusterState, alias: str) -> IndexMetadata:
    behind = state.aliases[alias]
    for index in behind:
        marked = index.aliases[alias].is_write_index
        if marked or (marked is None and len(behind) == 1):
            return index
    raise BadRequest(
        f"the alias [{alias}] has no write index; set is_write_index on one of its indices"
    )


def preferred_shards(preference: str | None) -> set[int] | None:
    """The shards that a `preference` keeps. The rest of it picks among a shard's copies."""
    if not preference or not preference.startswith("_") or preference in PREFERENCES:
        return None
    if not preference.startswith("_shards:") or preference.count("_shards:") > 1:
        raise BadRequest(f"the preference [{preference}] is not supported")
    numbers, _, rest = preference.removeprefix("_shards:").partition("|")
    preferred_shards(rest)
    try:
        return {int(number) for number in numbers.split(",")}
    except ValueError:
        raise BadRequest(f"the preference [{preference}] must list shard numbers") from None


def _target(
    matches: list[Match], keys: set[str], only: set[int] | None, *, is_named: bool
) -> Target:
    index = matches[0].index
    check_access(index, "read")
    filters = []
    shards: set[int] = set()
    for name in dict.fromkeys(match.alias for match in matches):
        alias = index.aliases[name] if name else None
        filters.append(alias.filter if alias else None)
        if alias and alias.search_routing:
            allowed = set(split_list(alias.search_routing))
            shards.update(shard_number(index, key) for key in (allowed & keys if keys else allowed))
        elif keys:
            shards.update(shard_number(index, key) for key in keys)
        else:
            shards.update(range(len(index.shards)))
    if not is_named:
        # The shards of an index that is being created are empty, and may be on no node yet.
        shards = {number for number in shards if index.shards[number].in_sync}
    if None in filters:
        either = None
    else:
        either = filters[0] if len(filters) == 1 else {"bool": {"should": filters}}
    return Target(index, either, tuple(sorted(shards if only is None else shards & only)))


def _destination(index: IndexMetadata, name: str) -> Destination:
    check_open(index)
    alias = index.aliases.get(name)
    pipelines = ("index.default_pipeline", "index.final_pipeline")
    return Destination(
        index,
        alias=name if alias else None,
        alias_routing=alias.index_routing if alias else None,
        routing_required=index.mappings.routing_required,
        copies=1 + index.replicas,
        has_pipeline=any(index_settings.value(index.settings, p) != "_none" for p in pipelines),
        active_shards=index_settings.value(index.settings, "index.write.wait_for_active_shards"),
        started=index.started,
    )


def remember(state: ClusterState, key: Any, expression: str, result: object) -> None:
    if "<" in expression:  # Date math means another index tomorrow.
        return
    if len(state.memo) >= _MEMO_SIZE:
        state.memo.clear()
    state.memo[key] = result
