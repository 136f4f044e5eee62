"""From an expression such as `logs-*,-logs-old,current` to the indices that it means."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from shoal._actions.resolve.names import check_index_name, resolve_date_math
from shoal._errors import BadRequest, IndexClosed, IndexNotFound, with_details
from shoal._state.cluster_state import ClusterState, IndexMetadata
from shoal._state.patterns import matches, split_list


class IndicesOptions(Struct, frozen=True):
    """`None` stands for the default of the action."""

    ignore_unavailable: bool = False
    allow_no_indices: bool | None = None
    expand_wildcards: str | None = None


DEFAULTS = IndicesOptions()


class Match(Struct, frozen=True):
    index: IndexMetadata
    alias: str | None
    """The alias that led to the index, if one did."""


def resolve(
    state: ClusterState,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    *,
    expand: str = "open",
    closed: Literal["refuse", "allow"] = "refuse",
    aliases: bool = True,
    allow_none: bool = True,
) -> list[IndexMetadata]:
    """The indices in order of name, each once. `expand` and `allow_none` are the action's defaults
    for `expand_wildcards` and `allow_no_indices`."""
    if options.allow_no_indices is None and not allow_none:
        options = IndicesOptions(options.ignore_unavailable, False, options.expand_wildcards)
    found = find(state, expression, options, expand=expand, closed=closed, aliases=aliases)
    return [state.indices[name] for name in sorted({match.index.name for match in found})]


def find(
    state: ClusterState,
    expression: str,
    options: IndicesOptions,
    *,
    expand: str = "open",
    closed: Literal["refuse", "allow"] = "refuse",
    aliases: bool = True,
) -> list[Match]:
    """Every way in which the expression reaches an index."""
    kinds = _wildcard_kinds(options.expand_wildcards or expand)
    found: list[Match] = []
    after_wildcard = False
    for item in split_list(expression) or ["*"]:
        if item.startswith("-") and after_wildcard:
            pattern = resolve_date_math(item[1:])
            found = [match for match in found if not _is_excluded(match, pattern)]
            continue
        item = "*" if item == "_all" else resolve_date_math(item)
        if ":" in item:
            raise BadRequest(f"[{item}] names another cluster, and shoal searches only its own")
        if item.startswith("_"):
            check_index_name(item)
        if "*" in item:
            after_wildcard = True
            reached = list(_expand(state, item, kinds, aliases=aliases))
            if not reached and options.allow_no_indices is False:
                raise index_not_found(state, item)
            found += reached
        else:
            found += _look_up(state, item, options, aliases=aliases)

    if closed == "refuse":
        if options.ignore_unavailable:
            found = [match for match in found if not match.index.closed]
        for match in found:
            check_open(match.index)
    if not found and options.allow_no_indices is False:
        raise index_not_found(state, expression or "_all")
    return found


def check_open(index: IndexMetadata) -> None:
    if index.closed:
        raise IndexClosed(
            f"the index [{index.name}] is closed; open it with POST /{index.name}/_open",
            index=index.name,
            index_uuid=index.uuid,
        )


def index_not_found(state: ClusterState, name: str, why: str = "") -> IndexNotFound:
    if not why and "*" not in name:
        from difflib import get_close_matches

        close = get_close_matches(name[:255], [*state.indices, *state.aliases], n=1, cutoff=0.75)
        why = f"; is [{close[0]}] meant?" if close else ""
    details = {"resource.type": "index_or_alias", "resource.id": name, "index_uuid": "_na_"}
    return with_details(IndexNotFound(f"there is no index [{name}]{why}"), index=name, **details)


def _wildcard_kinds(text: str) -> set[str]:
    kinds = set(split_list(text))
    if unknown := kinds - {"open", "closed", "hidden", "all", "none"}:
        raise BadRequest(
            f"expand_wildcards takes open, closed, hidden, all and none, not [{min(unknown)}]"
        )
    return {"open", "closed", "hidden"} if "all" in kinds else kinds


def _expand(
    state: ClusterState, pattern: str, kinds: set[str], *, aliases: bool
) -> Iterator[Match]:
    # A pattern that begins with a dot is taken to ask for the hidden names that do.
    show_hidden = "hidden" in kinds or pattern.startswith(".")
    for index in state.indices.values():
        if ("closed" if index.closed else "open") not in kinds:
            continue
        if matches(pattern, index.name) and (show_hidden or not index.hidden):
            yield Match(index, None)
        elif aliases and pattern != "*":
            for name, alias in index.aliases.items():
                if matches(pattern, name) and (show_hidden or not alias.is_hidden):
                    yield Match(index, name)


def _look_up(
    state: ClusterState, name: str, options: IndicesOptions, *, aliases: bool
) -> list[Match]:
    if index := state.indices.get(name):
        return [Match(index, None)]
    if aliases and name in state.aliases:
        return [Match(index, name) for index in state.aliases[name]]
    if options.ignore_unavailable:
        return []
    if name in state.aliases:
        raise BadRequest(f"[{name}] is an alias; name the indices behind it instead")
    raise index_not_found(state, name)


def _is_excluded(match: Match, pattern: str) -> bool:
    return matches(pattern, match.index.name) or bool(match.alias and matches(pattern, match.alias))
