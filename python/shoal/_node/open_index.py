"""One index as a node holds it: its mapping, and its shard copies."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from shoal import _core
from shoal._errors import (
    Damaged,
    Error,
    IndexClosed,
    ShardUnavailable,
    UnsupportedFormat,
    error_for,
    with_details,
)
from shoal._node.files import make_folder, reporting, sync_folder
from shoal._node.folder import DataFolder


class CopySpec(Struct, frozen=True):
    term: int
    is_new: bool
    """No write to the shard was ever acknowledged, so the copy starts empty, whatever its folder
    holds."""
    ticket: int = 0
    """Changes when the copy is assigned anew, and is then opened anew."""
    recovering: bool = False
    """Whether the copy is catching up with its primary, and answers no reads."""
    is_spare: bool = False
    """Nothing depends on what the copy holds, so without a folder it starts empty."""


class MappingSource(Protocol):
    """An index's mappings, which are another object after each change."""

    def compiled(self, settings: bytes) -> _core.mapping.Mapping: ...


class IndexSpec(Struct, frozen=True):
    """What the cluster state asks of this node for one index, in the form that Rust reads."""

    name: str
    uuid: str
    mappings: MappingSource
    settings: bytes
    """The settings as nested JSON, without the `index` level."""
    shard_settings: bytes
    copies: dict[int, CopySpec]
    closed: bool = False
    refusal: Error | None = None
    """Why this shoal cannot serve the index."""


class OpenIndex:
    """An index's copies on this node, safe across threads. A copy is opened at its first use, so
    that opening a folder costs nothing for the indices that are not asked for, and a fault in one
    is met only by its users."""

    def __init__(self, spec: IndexSpec, data: DataFolder, runtime: _core.shard.Runtime) -> None:
        self.spec = spec
        self._data = data
        self._folder = data.indices / spec.uuid
        self._runtime = runtime
        self._lock = threading.RLock()
        self._mapping: _core.mapping.Mapping | None = None
        self._shards: dict[int, _core.shard.Shard] = {}
        self._damage: dict[int, Error] = {}
        self._gone: Error | None = None
        self._recovering = _recovering(spec)

    @property
    def mapping(self) -> _core.mapping.Mapping:
        if (mapping := self._mapping) is None:
            with self._lock:
                if self.spec.refusal:
                    raise _again(self.spec.refusal)
                mapping = self.spec.mappings.compiled(self.spec.settings)
                self._mapping = mapping
        return mapping

    def shard(self, number: int) -> _core.shard.Shard:
        if number in self._recovering:
            raise ShardUnavailable(f"the copy of shard {number} on this node is recovering")
        return self._shards.get(number) or self.copy(number)

    def copy(self, number: int) -> _core.shard.Shard:
        """The copy of a shard, even while it is recovering."""
        if (shard := self._shards.get(number)) is None:
            with self._lock:
                if self.spec.closed:
                    name = self.spec.name
                    raise IndexClosed(f"the index [{name}] is closed", index=name)
                if (shard := self._shards.get(number)) is None:
                    shard = self._shards[number] = self._open(number)
        return shard

    def open_copies(self) -> list[_core.shard.Shard]:
        return list(self._shards.values())

    def check_serving(self, number: int) -> None:
        self.shard(number)
        if failure := self.failure(number):
            raise Error(failure, type="illegal_index_shard_state_exception", index=self.spec.name)

    def failure(self, number: int) -> str | None:
        """Why the copy is of no more use, if that is known without opening it."""
        if shard := self._shards.get(number):
            shard.check_in_place()
            return shard.failure
        damage = self._damage.get(number)
        return damage.reason if damage else None

    def roll_back(self, number: int, seq_no: int) -> None:
        """Discards the operations after `seq_no`."""
        with self._lock:
            if shard := self._shards.pop(number, None):
                shard.close(flush=False)
            self._shards[number] = self._open(number, up_to=seq_no)

    def install(self, number: int, files: Path) -> None:
        """Makes that folder the copy. A crash leaves the old one, the new one or none."""
        with self._lock, reporting("install", files):
            self._check_assigned(number)
            self._remove(number)
            sync_folder(files)
            make_folder(self._folder)
            files.rename(self._folder / str(number))
            sync_folder(self._folder)

    def discard(self, number: int) -> None:
        """Deletes the files of a copy, unless it has been assigned to this node again."""
        with self._lock, reporting("delete from", self._folder):
            if number not in self.spec.copies:
                self._remove(number)

    @contextmanager
    def borrowed(self, number: int) -> Iterator[_core.shard.Shard]:
        """The copy, even of a closed index. One that was not open is closed again unflushed."""
        with self._lock:
            if (shard := self._shards.get(number)) is None:
                shard = self._open(number)
                try:
                    yield shard
                finally:
                    shard.close(flush=False)
                return
        yield shard

    def follow(self, spec: IndexSpec) -> None:
        with self._lock:
            before, self.spec, self._recovering = self.spec, spec, _recovering(spec)
            for number, was in before.copies.items():
                if number not in spec.copies or spec.copies[number].ticket != was.ticket:
                    self._drop(number)
            if spec.mappings is not before.mappings or spec.settings != before.settings:
                self._mapping = None
                for shard in self._shards.values():
                    shard.set_mapping(self.mapping)
            if spec.shard_settings != before.shard_settings:
                for shard in self._shards.values():
                    shard.set_settings(spec.shard_settings)
            if spec.closed:
                self._close_copies(flush=True)

    def close(self, why: Error, *, flush: bool) -> None:
        """Closes the index for good: whoever still asks for a copy gets `why`."""
        with self._lock:
            self._gone = why
            self._close_copies(flush=flush)

    def _check_assigned(self, number: int) -> None:
        if self._gone:
            raise _again(self._gone)
        self._data.lock.check_in_place()
        if number not in self.spec.copies:
            raise ShardUnavailable(f"shard {number} of [{self.spec.name}] is not on this node")

    def _drop(self, number: int) -> None:
        self._damage.pop(number, None)
        if shard := self._shards.pop(number, None):
            with suppress(Error):
                shard.close(flush=False)

    def _remove(self, number: int) -> None:
        """The folder is renamed first, so that a crash never leaves half of a copy."""
        self._drop(number)
        path, doomed = self._folder / str(number), self._folder / f"{number}.removed"
        shutil.rmtree(doomed, ignore_errors=True)
        if path.exists():
            path.rename(doomed)
            sync_folder(self._folder)
            shutil.rmtree(doomed, ignore_errors=True)

    def _open(self, number: int, up_to: int | None = None) -> _core.shard.Shard:
        self._check_assigned(number)
        if error := self._damage.get(number):
            raise _again(error)
        copy, path = self.spec.copies[number], self._folder / str(number)
        arguments = (self._runtime, str(path), self.mapping, self.spec.shard_settings, copy.term)
        try:
            if copy.is_new or (copy.is_spare and not path.is_dir()):
                self._data.check_writable()
                shutil.rmtree(path, ignore_errors=True)
                return _core.shard.Shard.create(*arguments)
            if not path.is_dir():
                raise Damaged(f"{path} is missing; restore the folder from a backup")
            return _core.shard.Shard.open(*arguments, up_to=up_to, read_only=self._data.read_only)
        except (Damaged, UnsupportedFormat) as error:
            # Other faults, such as a full disk, may pass, so the next request tries again.
            self._damage[number] = _again(with_details(error, index=self.spec.name))
            raise

    def _close_copies(self, *, flush: bool) -> None:
        shards, self._shards = self._shards, {}
        self._damage.clear()
        errors = []
        for shard in shards.values():
            try:
                shard.close(flush=flush)
            except Error as error:
                errors.append(error)
        if errors:
            raise errors[0]


def _recovering(spec: IndexSpec) -> set[int]:
    return {number for number, copy in spec.copies.items() if copy.recovering}


def _again(error: Error) -> Error:
    """A copy to raise, since an exception that is raised twice keeps both tracebacks."""
    return with_details(error_for(error.type, error.status, error.reason), **error.details)
