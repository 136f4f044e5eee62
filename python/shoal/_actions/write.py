"""Indexing, creating or deleting one document."""

from __future__ import annotations

from functools import partial
from typing import Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions import indices, mappings
from shoal._actions.coordinator import Coordinator
from shoal._actions.primaries import Address, replicated
from shoal._actions.retries import Retries, check_active
from shoal._actions.targets import Destination, write_destination
from shoal._actions.visibility import Refresh, make_visible
from shoal._cluster.state import IndexMetadata, Json
from shoal._cluster.transport import outcome
from shoal._cluster.wire import remote
from shoal._errors import Error, invalid_request, with_details
from shoal._node.node import Node

_MAX_ID_BYTES = 512
_MAX_LONG = 2**63 - 1
_VERSION_TYPES = ("internal", "external", "external_gt", "external_gte")

_Done = tuple[str, int, int, int, bytes | None]


class Write(Struct, frozen=True):
    index: str
    op: Literal["index", "create", "update", "delete"]
    id: str | None
    source: bytes = b""
    routing: str | None = None
    version: int | None = None
    version_type: str = "internal"
    if_seq_no: int | None = None
    if_primary_term: int | None = None
    refresh: Refresh = "false"
    pipeline: str | None = None
    require_alias: bool = False
    wait_for_active_shards: str | None = None
    timeout: float | None = None
    """The seconds to wait for a primary, or for active copies."""


class Written(Struct, frozen=True):
    index: str
    id: str
    result: str
    version: int
    seq_no: int
    primary_term: int
    copies: int
    """How many copies the shard should have."""
    forced_refresh: bool = False
    source: bytes | None = None
    """After an update, the source that was asked for."""
    routing: str | None = None
    holders: int = 1
    """How many copies hold the write."""

    @property
    def status(self) -> int:
        return {"created": 201, "not_found": 404}.get(self.result, 200)

    def to_json(self) -> Json:
        wrote, total = self.result != "noop", max(self.copies, self.holders)
        place = {"_seq_no": self.seq_no, "_primary_term": self.primary_term}
        answer: Json = {"_index": self.index, "_id": self.id, "_version": self.version}
        answer["result"] = self.result
        if self.forced_refresh:
            answer["forced_refresh"] = True
        answer["_shards"] = {
            "total": total * wrote,
            "successful": self.holders * wrote,
            "failed": 0,
        }
        if self.seq_no >= 0:
            answer |= place
        if self.source is not None:
            routing = {"_routing": self.routing} if self.routing else {}
            answer["get"] = place | routing | {"found": True, "_source": Raw(self.source)}
        return answer


def write(c: Coordinator, request: Write) -> Written:
    check(request)
    place = write_destination(c.state, request.index)
    if request.op != "delete" and (request.pipeline or not place or place.has_pipeline):
        if (processed := _ingested(c, request)) is None:
            return Written(request.index, request.id or "", "noop", -3, -2, 0, 0)
        request, place = processed, None
    if not place or not place.started or request.require_alias:
        # A versioned delete leaves a tombstone, which needs an index to be kept in.
        create = request.op != "delete" or request.version_type != "internal"
        place = indices.destination(
            c,
            request.index,
            require_alias=request.require_alias,
            create=create,
            timeout=request.timeout,
        )
    return write_to(c, place, request)


def write_to(c: Coordinator, place: Destination, request: Write) -> Written:
    index = place.index
    id = request.id or _core.shard.automatic_id()
    routing = place.routing(request.routing)
    number = place.shard(id, routing)
    needed = place.active_copies(request.wait_for_active_shards)
    try:
        if c.node.replicator is None and needed < 2:
            c.node.folder.lock.check_in_place()
            holders = 1
            while isinstance(
                done := _write(c.node.shard(index.uuid, number), request, id, routing), bytes
            ):
                index = mappings.add_fields(c, index, done)
        else:
            done, holders = _send(c, index, number, needed, request, id, routing)
    except Error as error:
        with_details(error, index_uuid=index.uuid, shard=str(number), index=index.name)
        raise
    result, version, seq_no, term, source = done
    refresh = "false" if result == "noop" else request.refresh
    make_visible(c, index, number, refresh)
    forced = refresh == "true"
    return Written(
        index.name,
        id,
        result,
        version,
        seq_no,
        term,
        place.copies,
        forced,
        source,
        routing,
        holders,
    )


def _send(
    c: Coordinator,
    index: IndexMetadata,
    number: int,
    needed: int,
    request: Write,
    id: str,
    routing: str | None,
) -> tuple[_Done, int]:
    """The write, as often as it takes to find the primary."""
    retries = Retries(c, request.timeout, c.monotonic())
    while True:
        try:
            check_active(index, number, needed)
            primary, address = index.shards[number].primary, Address.of(index, number)
            done, holders = c.transport.call(primary, _replicate, address, request, id, routing)
            if isinstance(done, bytes):
                index = mappings.add_fields(c, index, done)
                continue
        except Error as error:
            index = retries.after(error, index, number)
            if retries.doubt and not request.id:
                request = replace(request, op="index")
            continue
        # With an automatic id, what it found was its own earlier try.
        return (done if request.id else ("created", *done[1:])), holders


def check(request: Write) -> None:
    """Refuses a request that contradicts itself, before it can make an index."""
    id = request.id
    if id is not None and not 0 < len(id.encode()) <= _MAX_ID_BYTES:
        raise invalid_request(f"an id has from 1 to {_MAX_ID_BYTES} bytes, not {len(id.encode())}")
    plain = request.version is None and request.if_seq_no is None
    if not (plain and request.if_primary_term is None and request.version_type == "internal"):
        _check_conditions(request)


def _check_conditions(request: Write) -> None:
    for name, least in (("version", 0), ("if_seq_no", 0), ("if_primary_term", 1)):
        value = getattr(request, name)
        if value is not None and not (isinstance(value, int) and least <= value <= _MAX_LONG):
            raise invalid_request(f"{name} is a whole number from {least} up, not [{value}]")
    if request.version_type not in _VERSION_TYPES:
        raise invalid_request(
            f"version_type is internal, external or external_gte, not [{request.version_type}]"
        )
    external = request.version_type != "internal"
    if (request.if_seq_no is None) != (request.if_primary_term is None):
        raise invalid_request("if_seq_no and if_primary_term go together")
    if external != (request.version is not None):
        raise invalid_request(
            "version goes with an external version_type; "
            "to compare and set, use if_seq_no and if_primary_term"
        )
    if external and request.if_seq_no is not None:
        raise invalid_request("give either a version or if_seq_no, not both")
    if request.op == "create" or request.id is None:
        raise invalid_request("a version or if_seq_no needs an id, and the op_type index")


def _ingested(c: Coordinator, request: Write) -> Write | None:
    """The request as the pipelines leave it, or `None` if they drop it."""
    from shoal._actions import ingest

    given = ingest.Incoming(
        request.index,
        request.id,
        request.routing,
        request.source,
        request.version,
        request.version_type,
        request.if_seq_no,
        request.if_primary_term,
    )
    done = ingest.process(c.state, given, request.pipeline)
    if done is None:
        return None
    request = replace(
        request,
        index=done.index,
        id=done.id,
        routing=done.routing,
        source=done.source,
        version=done.version,
        version_type=done.version_type,
        if_seq_no=done.if_seq_no,
        if_primary_term=done.if_primary_term,
    )
    check(request)
    return request


@remote
def _replicate(
    node: Node, address: Address, request: Write, id: str, routing: str | None
) -> tuple[_Done | bytes, int]:
    """A refusal, such as a conflict, also waits until what it rests on is replicated."""
    results: list[_Done | bytes | Error] = []

    def write(shards: dict[int, _core.shard.Shard]) -> None:
        results.extend(
            outcome(partial(_write, it, request, id, routing, False)) for it in shards.values()
        )

    [holders] = replicated(node, [address], write)
    if isinstance(holders, Error):
        raise holders
    if isinstance(results[0], Error):
        raise results[0]
    return results[0], holders


def _write(
    shard: _core.shard.Shard, request: Write, id: str, routing: str | None, sync: bool = True
) -> _Done | bytes:
    if sync and request.version is None and request.if_seq_no is None:
        return shard.write(request.op, id, request.source, routing)
    return shard.write(
        request.op,
        id,
        request.source,
        routing,
        if_seq_no=request.if_seq_no,
        if_primary_term=request.if_primary_term,
        version=request.version,
        version_type=None if request.version is None else request.version_type,
        sync=sync,
    )
