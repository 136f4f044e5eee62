"""How an alias is written, and what must hold of all aliases after any change."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from shoal._actions import bodies
from shoal._actions.resolve.names import check_alias_name, invalid_alias
from shoal._errors import BadRequest
from shoal._state.cluster_state import Alias, ClusterState, Json


class AliasBody(bodies.Body):
    filter: Json | None = None
    routing: str | int | None = None
    index_routing: str | int | None = None
    search_routing: str | int | None = None
    is_write_index: bool | None = None
    is_hidden: bool | None = None

    def definition(self) -> Alias:
        index_routing, search_routing = (
            _text(self.routing if own is None else own)
            for own in (self.index_routing, self.search_routing)
        )
        if index_routing and "," in index_routing:
            raise BadRequest(f"an alias can route writes by one value, not by [{index_routing}]")
        return Alias(
            self.filter or None, index_routing, search_routing, self.is_write_index, self.is_hidden
        )


def parse_alias(name: str, body: Json | None) -> Alias:
    return bodies.parse(body, AliasBody, f"the alias [{name}]").definition()


def render_aliases(aliases: dict[str, Alias]) -> dict[str, Json]:
    return {name: msgspec.to_builtins(aliases[name]) for name in sorted(aliases)}


def check_aliases(state: ClusterState, names: Iterable[str]) -> None:
    """Checks these aliases in the state that a change is about to commit."""
    for name in names:
        check_alias_name(name)
        behind = state.aliases.get(name, [])
        if behind and name in state.indices:
            raise invalid_alias(name, "an index has that name")
        writers = [index.name for index in behind if index.aliases[name].is_write_index]
        if len(writers) > 1:
            raise BadRequest(f"the alias [{name}] can have one write index, not {writers}")
        if len({bool(index.aliases[name].is_hidden) for index in behind}) > 1:
            raise BadRequest(f"the alias [{name}] must be hidden on all of its indices or on none")


def _text(routing: str | int | None) -> str | None:
    return None if routing in (None, "") else str(routing)
