"""Reading several documents, each of which may fail alone."""

from __future__ import annotations

from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, field
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.documents.get import Get, get
from shoal._actions.documents.source_filter import SourceFilter
from shoal._coordinator.coordinator import Coordinator
from shoal._core import cancel
from shoal._core.memory import Reservation
from shoal._errors import Error, invalid_request, with_root_cause
from shoal._state.cluster_state import Json
from shoal._state.patterns import split_list

# Several gets run at a time, to overlap their round trips.
_GETS_PER_NODE = 4


class _Item(bodies.Body):
    index: str | None = field(default=None, name="_index")
    id: str | int | None = field(default=None, name="_id")
    source: Any = field(default=None, name="_source")
    routing: str | int | None = None
    stored_fields: str | list[str] | None = None
    version: int | None = None
    version_type: str | None = None


class _Items(bodies.Body):
    docs: list[_Item] = field(default_factory=list)
    ids: list[str | int] = field(default_factory=list)


def mget(c: Coordinator, body: Json | None, defaults: Get) -> bytes:
    """`defaults` holds what the URL gives. Its id is not used, and its index may be empty."""
    given = bodies.parse(body, _Items, "the documents to get")
    items = given.docs + [_Item(id=id) for id in given.ids]
    if not items:
        raise invalid_request("list at least one document, under docs or ids")
    requests = [_request(place, item, defaults) for place, item in enumerate(items)]
    c.node.check_open()
    workers = min(len(requests), _GETS_PER_NODE * c.state.node_count)
    answers = [Raw()] * len(requests)

    def read(worker: int) -> None:
        for place in range(worker, len(requests), workers):
            cancel.check()
            answer = msgspec.json.encode(_answer(c, requests[place]))
            # Each answer is copied once more, into the whole.
            memory.add(2 * len(answer))
            answers[place] = Raw(answer)

    task = cancel.Cancellable(c.node.id, "indices:data/read/mget", defaults.index, "")
    with task, Reservation() as memory:
        for outcome in c.gather([partial(read, worker) for worker in range(workers)]):
            if isinstance(outcome, Error):
                raise outcome
        return msgspec.json.encode({"docs": answers})


def _request(place: int, item: _Item, defaults: Get) -> Get:
    index = item.index or defaults.index
    if not index or item.id is None:
        raise invalid_request(f"document {place} has no {'_id' if index else '_index'}")
    stored = item.stored_fields
    return replace(
        defaults,
        index=index,
        id=str(item.id),
        routing=defaults.routing if item.routing is None else str(item.routing),
        source=defaults.source if item.source is None else SourceFilter.parse(item.source),
        stored_fields=defaults.stored_fields if stored is None else tuple(split_list(stored)),
        version=item.version,
    )


def _answer(c: Coordinator, request: Get) -> Json:
    try:
        return get(c, request).to_json()
    except Error as error:
        return {"_index": request.index, "_id": request.id, "error": with_root_cause(error)}
