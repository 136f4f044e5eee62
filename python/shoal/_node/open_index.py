"""One index as a node holds it: its mapping, and its shard copies."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from shoal import _core
from shoal._errors import Damaged, Error, IndexClosed, UnsupportedFormat, error_for


class CopySpec(Struct, frozen=True):
    term: int
    is_new: bool
    """No write to it was ever acknowledged, so it starts empty, whatever its folder holds."""


class IndexSpec(Struct, frozen=True):
    """What the cluster state asks of this node for one index, in the form that Rust reads."""

    name: str
    uuid: str
    mappings: bytes
    settings: bytes
    """Nested, without the `index` level."""
    shard_settings: bytes
    copies: dict[int, CopySpec]
    closed: bool = False
    refusal: Error | None = None
    """Why this shoal cannot serve the index."""


class OpenIndex:
    """Safe across threads. A copy is opened at its first use, so that opening a folder costs
    nothing for the indices that are not asked for, and a fault in one is met only by its users."""

    def __init__(self, spec: IndexSpec, folder: Path, runtime: _core.shard.Runtime) -> None:
        self.spec = spec
        self._folder = folder
        self._runtime = runtime
        self._lock = threading.RLock()
        self._mapping: _core.mapping.Mapping | None = None
        self._shards: dict[int, _core.shard.Shard] = {}
        self._damage: dict[int, Error] = {}
        self._gone: Error | None = None

    @property
    def mapping(self) -> _core.mapping.Mapping:
        if (mapping := self._mapping) is None:
            with self._lock:
                if self.spec.refusal:
                    raise _again(self.spec.refusal)
                mapping = _core.mapping.Mapping(self.spec.mappings, self.spec.settings)
                self._mapping = mapping
        return mapping

    def shard(self, number: int) -> _core.shard.Shard:
        if (shard := self._shards.get(number)) is None:
            with self._lock:
                if self.spec.closed:
                    name = self.spec.name
                    raise IndexClosed(f"the index [{name}] is closed", index=name)
                if (shard := self._shards.get(number)) is None:
                    shard = self._shards[number] = self._open(number)
        return shard

    def check_serving(self, number: int) -> None:
        if failure := self.shard(number).failure:
            raise Error(failure, type="illegal_index_shard_state_exception", index=self.spec.name)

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
            before, self.spec = self.spec, spec
            if (spec.mappings, spec.settings) != (before.mappings, before.settings):
                self._mapping = None
                for shard in self._shards.values():
                    shard.set_mapping(self.mapping)
            if spec.shard_settings != before.shard_settings:
                for shard in self._shards.values():
                    shard.set_settings(spec.shard_settings)
            if spec.closed:
                self._close_copies(flush=True)

    def close(self, why: Error, *, flush: bool) -> None:
        """For good: whoever still asks for a copy gets `why`."""
        with self._lock:
            self._gone = why
            self._close_copies(flush=flush)

    def _open(self, number: int) -> _core.shard.Shard:
        if error := self._gone or self._damage.get(number):
            raise _again(error)
        copy, path = self.spec.copies[number], self._folder / str(number)
        arguments = (self._runtime, str(path), self.mapping, self.spec.shard_settings, copy.term)
        try:
            if copy.is_new:
                shutil.rmtree(path, ignore_errors=True)
                return _core.shard.Shard.create(*arguments)
            if not path.is_dir():
                raise Damaged(f"{path} is missing; restore the folder from a backup")
            return _core.shard.Shard.open(*arguments)
        except (Damaged, UnsupportedFormat) as error:
            # Other faults, such as a full disk, may pass, so the next request tries again.
            self._damage[number] = _again(error.about(index=self.spec.name))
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


def _again(error: Error) -> Error:
    """A copy to raise, since an exception that is raised twice keeps both tracebacks."""
    return error_for(error.type, error.status, error.reason).about(**error.details)
