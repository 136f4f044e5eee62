"""Indexing, creating or deleting one document."""

from __future__ import annotations

from functools import partial
from typing import Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions.documents.write_loop import Attempt, ShardWrite, write_to_primaries
from shoal._actions.indices import lifecycle
from shoal._actions.indices.visibility import Refresh, make_visible
from shoal._actions.resolve.targets import Destination, write_destination
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.primaries import Address
from shoal._coordinator.transport import remote
from shoal._core.shard import Shard
from shoal._errors import Error, invalid_request, not_to_be_repeated, with_details
from shoal._records.shard import AppliedWrite, NeedsMapping
from shoal._state.cluster_state import Json

_MAX_ID_BYTES = 512
_MAX_LONG = 2**63 - 1
_VERSION_TYPES = ("internal", "external", "external_gt", "external_gte")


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

    @staticmethod
    def dropped(request: Write) -> Written:
        """The result for a document that a pipeline dropped. The numbers are Elasticsearch's for
        "none"."""
        return Written(
            request.index, request.id or "", "noop", version=-3, seq_no=-2, primary_term=0, copies=0
        )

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


class _SingleWrite(ShardWrite):
    request: Write
    id: str
    routing: str | None
    applied: AppliedWrite | None = None
    holders: int = 0

    def refuse(self, error: Error, *, first_only: bool) -> bool:
        raise with_details(
            error, index_uuid=self.index.uuid, shard=str(self.number), index=self.index.name
        )

    def mark_in_doubt(self) -> None:
        """An automatic id is unique, so a document that has it is this write's own."""
        if not self.request.id:
            self.request = replace(self.request, op="index")


def write(c: Coordinator, request: Write) -> Written:
    check(request)
    place = write_destination(c.state, request.index)
    if request.op != "delete" and (request.pipeline or not place or place.has_pipeline):
        if (processed := _ingested(c, request)) is None:
            return Written.dropped(request)
        request, place = processed, None
    if not place or not place.started or request.require_alias:
        # A versioned delete leaves a tombstone, which needs an index to be kept in.
        create = request.op != "delete" or request.version_type != "internal"
        place = lifecycle.destination(
            c,
            request.index,
            require_alias=request.require_alias,
            create=create,
            timeout=request.timeout,
        )
    return write_to(c, place, request)


def write_to(c: Coordinator, place: Destination, request: Write) -> Written:
    id = request.id or _core.shard.automatic_id()
    routing = place.routing(request.routing)
    number = place.shard(id, routing)
    needed = place.active_copies(request.wait_for_active_shards)
    single = _SingleWrite(place.index, number, needed, None, request, id, routing)
    write_to_primaries(c, [single], _send, request.timeout)
    applied = single.applied
    assert applied
    refresh = "false" if applied.result == "noop" else request.refresh
    try:
        make_visible(c, single.index, number, refresh)
    except Error as error:
        raise not_to_be_repeated(error, f"[{id}] was written, but the refresh failed") from None
    return Written(
        index=place.index.name,
        id=id,
        # With an automatic id, a document that was replaced came from an earlier try.
        result=applied.result if request.id else "created",
        version=applied.version,
        seq_no=applied.seq_no,
        primary_term=applied.primary_term,
        copies=place.copies,
        forced_refresh=refresh == "true",
        source=applied.source,
        routing=routing,
        holders=single.holders,
    )


def _send(c: Coordinator, primary: str, writes: list[_SingleWrite]) -> list[Attempt]:
    [single] = writes
    address = Address.of(single.index, single.number)
    outcome, single.holders = c.transport.call(
        primary, _write_on_primary, address, single.request, single.id, single.routing
    )
    if isinstance(outcome, NeedsMapping):
        return [outcome]
    single.applied = outcome
    return [None]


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
def _write_on_primary(
    c: Coordinator, address: Address, request: Write, id: str, routing: str | None
) -> tuple[AppliedWrite | NeedsMapping, int]:
    return c.primaries.write_one(address, partial(_apply, request, id, routing))


def _apply(
    request: Write, id: str, routing: str | None, shard: Shard, sync: bool
) -> AppliedWrite | NeedsMapping:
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
