"""Adding, removing and listing aliases. All the actions of a request apply as one change."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.indices.alias_rules import AliasBody, check_aliases, render_aliases
from shoal._actions.indices.lifecycle import without_indices
from shoal._actions.indices.schema import Schema
from shoal._actions.indices.visibility import refresh_written
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._actions.resolve.names import resolve_date_math
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, NotFound, invalid_request
from shoal._state.blocks import check_access
from shoal._state.cluster_settings import check_named
from shoal._state.cluster_state import Alias, ClusterState, IndexMetadata, Json
from shoal._state.patterns import matches, matches_any, split_list

_MAX_ADDED_BYTES = 16 << 20
"""The state repeats an alias, with its filter, for each index that has it."""
_ENTRY_BYTES = 64


class _Operands(AliasBody):
    index: str | list[str] | None = None
    indices: str | list[str] | None = None
    alias: str | list[str] | None = None
    aliases: str | list[str] | None = None
    must_exist: bool | None = None

    def expression(self) -> str:
        names = split_list([*bodies.as_list(self.index), *bodies.as_list(self.indices)])
        if not names:
            raise invalid_request("an alias action needs index or indices")
        return ",".join(names)

    def found(self, state: ClusterState) -> list[IndexMetadata]:
        return resolve(
            state, self.expression(), expand="all", closed="allow", aliases=False, allow_none=False
        )

    def names(self) -> list[str]:
        names = [*bodies.as_list(self.alias), *bodies.as_list(self.aliases)]
        if not names or not all(names):
            raise invalid_request("an alias action needs alias or aliases")
        return [resolve_date_math(name) for name in names]


class _Action(bodies.Body):
    add: _Operands | None = None
    remove: _Operands | None = None
    remove_index: _Operands | None = None


class _Actions(bodies.Body):
    actions: list[_Action] = msgspec.field(default_factory=list)


def update(c: Coordinator, body: Json | None) -> Json:
    actions = bodies.parse(body, _Actions, "the alias actions").actions
    if not actions:
        raise invalid_request("give at least one alias action")
    if any([a.add, a.remove, a.remove_index].count(None) != 2 for a in actions):
        raise bodies.malformed("the alias actions", "each is one of add, remove and remove_index")
    before = c.state.indices
    after = c.update(lambda state: _applied(state, actions)).indices
    # A handle that has searched the alias would not know to refresh what it wrote to these.
    gained = [
        name
        for name, index in after.items()
        if name in before and index.aliases.keys() - before[name].aliases.keys()
    ]
    if gained:
        refresh_written(c, ",".join(gained), None)
    return {"acknowledged": True, "errors": False}


def put(c: Coordinator, expression: str | None, name: str | None, body: Json | None) -> Json:
    given = bodies.parse(body, Json, "the alias")
    return update(c, {"actions": [{"add": {"index": expression, "alias": name} | given}]})


def delete(c: Coordinator, expression: str, names: str | Iterable[str]) -> Json:
    return update(c, {"actions": [{"remove": {"index": expression, "aliases": split_list(names)}}]})


def get(
    c: Coordinator,
    expression: str,
    names: str | Iterable[str] | None = None,
    options: IndicesOptions = DEFAULTS,
) -> tuple[Json, list[str]]:
    """The answer, and the names without a wildcard that no alias has."""
    patterns = ["*" if name == "_all" else name for name in split_list(names or "")]
    listed = {}
    seen: set[str] = set()
    for index in resolve(c.state, expression, options, expand="all", closed="allow"):
        chosen = {k: v for k, v in index.aliases.items() if not patterns or _chosen(patterns, k)}
        if chosen or not patterns:
            listed[index.name] = {"aliases": render_aliases(chosen)}
        seen.update(index.aliases)
    missing = {name for name in patterns if "*" not in name and not name.startswith("-")} - seen
    return listed, sorted(missing)


def _chosen(patterns: list[str], name: str) -> bool:
    """The last pattern that matches decides, and one that begins with `-` excludes."""
    last = next((p for p in reversed(patterns) if matches(p.removeprefix("-"), name)), "-")
    return not last.startswith("-")


def _applied(state: ClusterState, actions: list[_Action]) -> ClusterState:
    # Indices go first, so that an alias can take the name of one.
    doomed = []
    for removal in filter(None, (action.remove_index for action in actions)):
        check_named(state, removal.expression(), "delete")
        doomed += removal.found(state)
    changed = without_indices(state, doomed)
    edits: dict[str, dict[str, Alias]] = {}
    added: set[str] = set()
    absent: list[str] = []
    acted = bool(doomed)
    added_bytes = 0

    def aliases_of(index: IndexMetadata) -> dict[str, Alias]:
        check_access(index, "write_metadata")
        if index.name not in edits:
            edits[index.name] = dict(index.aliases)
        return edits[index.name]

    for action in actions:
        if add := action.add:
            names, alias = add.names(), add.definition()
            new, indices = dict.fromkeys(names, alias), add.found(changed)
            added_bytes += len(indices) * _stored_size(new, alias)
            if added_bytes > _MAX_ADDED_BYTES:
                raise BadRequest(
                    f"the aliases take more than {_MAX_ADDED_BYTES >> 20} MB, counting each with "
                    "its filter for each index: add fewer at a time"
                )
            for index in indices:
                if add.filter:
                    Schema.of(index).check_filters({names[0]: alias})
                aliases_of(index).update(new)
            added.update(new)
            acted = True
        elif remove := action.remove:
            patterns = ["*" if name == "_all" else name for name in remove.names()]
            removed = False
            for index in remove.found(state):
                aliases = aliases_of(index)
                for name in [name for name in aliases if matches_any(patterns, name)]:
                    del aliases[name]
                    removed = True
            if not removed and remove.must_exist:
                raise _aliases_not_found(patterns)
            if not removed and remove.must_exist is None:
                absent += patterns
            acted |= removed
    if absent and not acted:
        raise _aliases_not_found(absent)

    kept = (changed.indices[name] for name in edits if name in changed.indices)
    changed = changed.with_indices(*(replace(index, aliases=edits[index.name]) for index in kept))
    check_aliases(changed, added)
    return changed


def _stored_size(names: Iterable[str], alias: Alias) -> int:
    each = _ENTRY_BYTES + len(msgspec.json.encode(alias))
    return sum(len(name) + each for name in names)


def _aliases_not_found(names: list[str]) -> NotFound:
    return NotFound(
        f"none of these indices has an alias [{','.join(names)}]",
        type="aliases_not_found_exception",
    )
