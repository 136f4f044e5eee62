"""What a primary asks of a replica. Any of these may arrive twice, or late."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, cast

from msgspec import Struct

from shoal._cluster.replication.history import Terms, common_point
from shoal._cluster.replication.slot import Slot
from shoal._cluster.wire import remote
from shoal._errors import BadRequest, Damaged, Error, ShardUnavailable
from shoal._node.files import make_folder, reporting, sync
from shoal._node.node import Node

_DRAIN_SECONDS = 30


class Order(Struct, frozen=True, array_like=True):
    """Which copy a request is for, and what the primary knew when it sent it."""

    uuid: str
    number: int
    term: int
    ticket: int
    mapping_version: int


class _Slots(Protocol):
    def slot_for(self, order: Order) -> Slot:
        """Waits until the node has seen a state as new as the order."""


@remote
def agree(node: Node, order: Order, terms: Terms) -> int | None:
    """Discards what the primary does not have, and returns the last sequence number left. `None`
    means that this copy can only be replaced."""
    with _obeying(node, order) as slot:
        try:
            shard = slot.shard()
            newest = shard.checkpoints()[0]
            point = common_point(terms, shard.terms(), newest)
            if point < newest:
                node.index(order.uuid).roll_back(order.number, point)
            # The primary counts all of it as held, and an append may have failed before its sync.
            slot.shard().sync(as_set=True)
        except Error:
            if _is_recovering(slot):
                return None
            raise
        return point


@remote
def append(node: Node, order: Order, records: bytes, global_checkpoint: int) -> int:
    """Returns the last sequence number that is synced here."""
    with _obeying(node, order) as slot:
        shard = slot.shard()
        shard.append(records)
        _, synced, known = shard.checkpoints()
        slot.advance(shard, max(known, min(global_checkpoint, synced)))
        return synced


@remote
def refresh(node: Node, order: Order) -> None:
    """Before its first read, a copy shows all that a refresh has shown on the others."""
    with _obeying(node, order) as slot:
        slot.shard().refresh()


@remote
def receive(node: Node, order: Order, name: str, offset: int, chunk: bytes) -> None:
    """Takes a part of one of the primary's files."""
    if name != Path(name).name or name.startswith("."):
        raise BadRequest(f"[{name}] is not the name of a shard's file")
    with _obeying(node, order) as slot:
        path = _staging(node, slot, order) / name
        node.folder.clear_staging(f"{order.uuid}.{order.number}.in-", keep=path.parent)
        with reporting("write", path):
            make_folder(path.parent)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.seek(offset)
                file.write(chunk)
                file.flush()
                sync(file.fileno())


@remote
def install(node: Node, order: Order) -> int:
    """Replaces the copy by the files received, and returns its last sequence number."""
    with _obeying(node, order) as slot:
        if slot.installed != (order.term, order.ticket):
            staging = _staging(node, slot, order)
            try:
                node.index(order.uuid).install(order.number, staging)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            if problems := slot.shard().check():
                raise Damaged(problems[0])
            slot.installed = (order.term, order.ticket)
        return slot.shard().checkpoints()[0]


def _is_recovering(slot: Slot) -> bool:
    copy = slot.routing.copies.get(slot.around.node.id)
    return copy is not None and copy.recovering


def _staging(node: Node, slot: Slot, order: Order) -> Path:
    if not _is_recovering(slot) or slot.installed == (order.term, order.ticket):
        raise ShardUnavailable(f"the copy of {slot} here is not waiting for files")
    return node.folder.staging(order.uuid, f"{order.number}.in-{order.term}-{order.ticket}")


@contextmanager
def _obeying(node: Node, order: Order) -> Iterator[Slot]:
    """Holds the copy still, if the order comes from its present primary."""
    slot = cast(_Slots, node.replicator).slot_for(order)
    with slot.changed:
        drained = slot.changed.wait_for(lambda: not slot.writers, _DRAIN_SECONDS)
    with slot.files:
        if not (drained and is_current(slot, order)):
            raise ShardUnavailable(f"{slot} has another primary, or no such copy on this node")
        yield slot


def is_current(slot: Slot, order: Order) -> bool:
    routing = slot.routing
    copy = routing.copies.get(slot.around.node.id)
    return routing.term == order.term and copy is not None and copy.ticket == order.ticket
