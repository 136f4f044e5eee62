"""The route table: from a method and a path to the function that answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, Error
from shoal._rest.messages import Request, unescape

Handler = Callable[[Coordinator, Request], Any]
"""Returns a `Response`, or the JSON of a 200 answer as a value or as bytes."""
SomeHandler = TypeVar("SomeHandler", bound=Handler)

EVERYWHERE = "pretty human error_trace filter_path format source source_content_type"
INDICES = "ignore_unavailable allow_no_indices expand_wildcards ignore_throttled"
# How long to wait for other nodes, and which to ask. Neither changes an answer.
MASTER = "master_timeout cluster_manager_timeout timeout local"


class Route(NamedTuple):
    name: str
    handler: Handler
    params: frozenset[str]
    only: dict[str, str]
    """Parameters of which shoal has one value alone."""
    body: bool | Literal["lines"]
    """Whether it takes one. A body of `lines` is decoded a line at a time."""
    parts: tuple[tuple[int, str], ...]
    """The place and name of each variable part of the path."""


class MethodNotAllowed(Error):
    type = "method_not_allowed_exception"
    status = 405


class _Branch:
    def __init__(self) -> None:
        self.fixed: dict[str, _Branch] = {}
        self.variable: _Branch | None = None
        self.routes: dict[str, Route] = {}

    def grow(self, segment: str) -> _Branch:
        if not segment.startswith("{"):
            return self.fixed.setdefault(segment, _Branch())
        self.variable = self.variable or _Branch()
        return self.variable

    def matching(self, segments: list[str], at: int) -> Iterator[_Branch]:
        """The ends that the path reaches, those with earlier fixed parts first."""
        if at == len(segments):
            yield self
            return
        if fixed := self.fixed.get(segments[at]):
            yield from fixed.matching(segments, at + 1)
        # No index has a name with a leading underscore, so that is a route which shoal lacks.
        reserved = at == 0 and segments[0].startswith("_") and not segments[0].startswith("_all")
        if self.variable and not reserved:
            yield from self.variable.matching(segments, at + 1)


_root = _Branch()
# Most requests go to a few paths, and a look-up here is several times quicker than a walk.
_found: dict[tuple[str, str], tuple[Route, dict[str, str]]] = {}
_MOST_FOUND = 1024
_LONGEST_FOUND = 512


def route(
    methods: str, *paths: str, params: str = "", body: bool | Literal["lines"] = False
) -> Callable[[SomeHandler], SomeHandler]:
    """Adds a handler to the table. `methods` and `params` are separated by spaces. A path may
    hold `{name}` for a variable part, and `[/...]` once for a part that can be left out. A
    parameter written `name=value` is refused with any other value."""

    def add(handler: SomeHandler) -> SomeHandler:
        given = [param.partition("=") for param in f"{params} {EVERYWHERE}".split()]
        known = frozenset(param for param, _, _ in given)
        only = {param: value for param, _, value in given if value}
        name = f"{handler.__module__.rpartition('.')[2]}.{handler.__name__.rstrip('_')}"
        for path in chain.from_iterable(map(_variants, paths)):
            segments = [segment for segment in path.split("/") if segment]
            parts = tuple((at, s[1:-1]) for at, s in enumerate(segments) if s.startswith("{"))
            branch = _root
            for segment in segments:
                branch = branch.grow(segment)
            for method in methods.split():
                assert method not in branch.routes, f"two routes for {method} {path}"
                branch.routes[method] = Route(name, handler, known, only, body, parts)
        _found.clear()
        return handler

    return add


def find(request: Request) -> Route:
    """Finds the route, and fills in the request's `parts`."""
    key = request.method, request.path
    if (found := _found.get(key)) is None:
        found = _walk(request)
        if len(_found) >= _MOST_FOUND:
            _found.clear()
        if len(request.path) <= _LONGEST_FOUND:
            _found[key] = found
    request.parts = found[1]
    return found[0]


def _walk(request: Request) -> tuple[Route, dict[str, str]]:
    segments = [segment for segment in request.path.split("/") if segment]
    allowed: set[str] = set()
    for branch in _root.matching(segments, 0):
        if found := branch.routes.get(request.method):
            return found, {name: unescape(segments[at]) for at, name in found.parts}
        allowed.update(branch.routes)
    if allowed:
        raise MethodNotAllowed(
            f"{request.path} takes {', '.join(sorted(allowed))}, not {request.method}",
            allowed=sorted(allowed),
        )
    raise BadRequest(f"shoal has no route for {request.method} {request.path}")


def _variants(path: str) -> list[str]:
    before, bracket, rest = path.partition("[")
    optional, _, after = rest.partition("]")
    return [before + after, before + optional + after] if bracket else [path]
