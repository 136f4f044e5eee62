"""Several searches in one request. Each succeeds or fails alone."""

from __future__ import annotations

import time

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.search.search import search
from shoal._actions.search.searchers import PLAIN, SearchOptions, top_level
from shoal._coordinator.coordinator import Coordinator
from shoal._core import cancel
from shoal._core.memory import Reservation, limit
from shoal._errors import (
    TOO_LARGE_FOR_MEMORY,
    BadRequest,
    Error,
    Overloaded,
    invalid_request,
    with_root_cause,
)


class _Header(bodies.Body):
    index: str | list[str] | None = None
    indices: str | list[str] | None = None
    routing: str | int | None = None
    preference: str | None = None
    search_type: str | None = None
    allow_partial_search_results: bool | None = None
    ignore_unavailable: bool | None = None
    allow_no_indices: bool | None = None
    expand_wildcards: str | list[str] | None = None
    # Hints that cannot change a result.
    request_cache: bool | None = None
    ccs_minimize_roundtrips: bool | None = None
    ignore_throttled: bool | None = None

    def applied(self, options: SearchOptions) -> SearchOptions:
        indices = {
            "ignore_unavailable": self.ignore_unavailable,
            "allow_no_indices": self.allow_no_indices,
            "expand_wildcards": ",".join(bodies.as_list(self.expand_wildcards)) or None,
        }
        others = {
            "indices": replace(
                options.indices, **{k: v for k, v in indices.items() if v is not None}
            ),
            "routing": None if self.routing is None else str(self.routing),
            "preference": self.preference,
            "search_type": self.search_type,
            "allow_partial": self.allow_partial_search_results,
        }
        return replace(options, **{k: v for k, v in others.items() if v is not None})


def msearch(
    c: Coordinator, expression: str, lines: list[bytes], options: SearchOptions = PLAIN
) -> bytes:
    """`lines` has a header and then a body for each search. A header overrides the arguments."""
    started = time.monotonic()
    options = replace(options, api="msearch")
    answers: list[msgspec.Raw] = []
    searches, held = _read(lines, options), 0
    task = cancel.Cancellable(c.node.id, "indices:data/read/msearch", expression, searches[0][1])
    with task, Reservation() as memory:
        for header, body in searches:
            named = ",".join(bodies.as_list(header.index or header.indices))
            try:
                answer = search(c, named or expression, body, header.applied(options))
            except Error as error:
                cancel.check()
                if isinstance(error, Overloaded) and held > limit() // 4:
                    reason = "the answers of the multi-search fill the memory budget: split it"
                    raise Overloaded(reason, type=TOO_LARGE_FOR_MEMORY) from None
                failure = {"error": with_root_cause(error), "status": error.status}
                answer = msgspec.json.encode(failure)
            # Each answer is copied once more, into the whole.
            memory.add(2 * len(answer))
            held += 2 * len(answer)
            answers.append(msgspec.Raw(answer))
        took = int((time.monotonic() - started) * 1000)
        return msgspec.json.encode({"took": took, "responses": answers})


def _read(lines: list[bytes], options: SearchOptions) -> list[tuple[_Header, bytes]]:
    """A line that cannot be read refuses the whole request, before any search has run."""
    if not any(line.strip() for line in lines):
        raise invalid_request("a multi-search needs at least one search")
    # An empty first line is an empty header, unless it leaves a line over.
    lines = lines[1:] if len(lines) % 2 and not lines[0].strip() else lines
    if len(lines) % 2:
        raise BadRequest(f"the header on line {len(lines)} of the multi-search has no body")
    searches = []
    for at in range(0, len(lines), 2):
        try:
            header = msgspec.json.decode(lines[at].strip() or b"{}", type=_Header, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadRequest(f"cannot read the header on line {at + 1}: {error}") from None
        counted = top_level(lines[at + 1], f"the search on line {at + 2}").get("track_total_hits")
        if options.total_as_int and counted and bytes(counted).isdigit():
            raise BadRequest(
                "[rest_total_hits_as_int] needs [track_total_hits] to be true or false"
            )
        searches.append((header, lines[at + 1]))
    return searches
