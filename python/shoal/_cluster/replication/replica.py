"""What a primary asks of a replica. Any of these may arrive twice, or late."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shoal._cluster.replication.history import Terms, common_point
from shoal._cluster.replication.slot import ReplicaAddress, ReplicaHost, Slot
from shoal._coordinator.transport import remote
from shoal._errors import BadRequest, Damaged, Error, ShardUnavailable
from shoal._node.files import make_folder, reporting, sync

_DRAIN_SECONDS = 30


@remote
def agree(host: ReplicaHost, address: ReplicaAddress, terms: Terms) -> int | None:
    """Discards what the primary does not have, and returns the last sequence number left. `None`
    means that this copy can only be replaced."""
    with _locked_for(host, address) as slot:
        try:
            shard = slot.shard()
            newest = shard.checkpoints().max_seq_no
            point = common_point(terms, shard.terms(), newest)
            if point < newest:
                slot.context.node.index(address.uuid).roll_back(address.number, point)
            # The primary counts all of it as held, and an append may have failed before its sync.
            slot.shard().sync(if_durable=True)
        except Error:
            if _is_recovering(slot):
                return None
            raise
        return point


@remote
def append(
    host: ReplicaHost, address: ReplicaAddress, records: bytes, global_checkpoint: int
) -> int:
    """Applies the primary's translog records, and returns the last synced sequence number."""
    with _locked_for(host, address) as slot:
        shard = slot.shard()
        shard.append(records)
        own = shard.checkpoints()
        synced = own.local_checkpoint
        slot.advance(shard, max(own.global_checkpoint, min(global_checkpoint, synced)))
        return synced


@remote
def refresh(host: ReplicaHost, address: ReplicaAddress) -> None:
    """Refreshes a recovered copy before it serves reads, so that it shows what the others do."""
    with _locked_for(host, address) as slot:
        slot.shard().refresh()


@remote
def receive(
    host: ReplicaHost, address: ReplicaAddress, name: str, offset: int, chunk: bytes
) -> None:
    """Takes a part of one of the primary's files."""
    if name != Path(name).name or name.startswith("."):
        raise BadRequest(f"[{name}] is not the name of a shard's file")
    with _locked_for(host, address) as slot:
        path = _staging(slot, address) / name
        slot.context.node.folder.clear_staging(
            f"{address.uuid}.{address.number}.in-", keep=path.parent
        )
        with reporting("write", path):
            make_folder(path.parent)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.seek(offset)
                file.write(chunk)
                file.flush()
                sync(file.fileno())


@remote
def install(host: ReplicaHost, address: ReplicaAddress) -> int:
    """Replaces the copy by the files received, and returns its last sequence number."""
    with _locked_for(host, address) as slot:
        if slot.installed != (address.term, address.ticket):
            staging = _staging(slot, address)
            try:
                slot.context.node.index(address.uuid).install(address.number, staging)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            if problems := slot.shard().check():
                raise Damaged(problems[0])
            slot.installed = (address.term, address.ticket)
        return slot.shard().checkpoints().max_seq_no


def _is_recovering(slot: Slot) -> bool:
    copy = slot.routing.copies.get(slot.context.node.id)
    return copy is not None and copy.recovering


def _staging(slot: Slot, address: ReplicaAddress) -> Path:
    if not _is_recovering(slot) or slot.installed == (address.term, address.ticket):
        raise ShardUnavailable(f"the copy of {slot} here is not waiting for files")
    return slot.context.node.folder.staging(
        address.uuid, f"{address.number}.in-{address.term}-{address.ticket}"
    )


@contextmanager
def _locked_for(host: ReplicaHost, address: ReplicaAddress) -> Iterator[Slot]:
    """Locks the copy against other changes. Raises unless the request is from its primary."""
    slot = host.copies.slot_for(address)
    with slot.changed:
        drained = slot.changed.wait_for(lambda: not slot.writers, _DRAIN_SECONDS)
    if not (drained and slot.files.acquire(timeout=_DRAIN_SECONDS)):
        raise ShardUnavailable(f"an earlier change to the copy of {slot} has not ended")
    try:
        if not is_current(slot, address):
            raise ShardUnavailable(f"{slot} has another primary, or no such copy on this node")
        yield slot
    finally:
        slot.files.release()


def is_current(slot: Slot, address: ReplicaAddress) -> bool:
    routing = slot.routing
    copy = routing.copies.get(slot.context.node.id)
    return routing.term == address.term and copy is not None and copy.ticket == address.ticket
