"""Where a backup waits to be sent."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

from shoal._core.shard import Shard
from shoal._node.files import reporting
from shoal._records.shard import SpooledFile

PART_BYTES = 4 << 20


class Spool:
    """Files that lie end to end in a temporary file. That has no name, so it goes when it is
    dropped or the process ends, even by a kill. It is on the disk of `folder`, if one is given."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(gettempdir())
        with self._reporting():
            self._file = TemporaryFile(dir=self._folder)  # noqa: SIM115  The finalizer closes it.
        self._close = weakref.finalize(self, self._file.close)
        # Requests that are under way are still answered as the program exits.
        self._close.atexit = False

    def close(self) -> None:
        self._close()

    def add_shard(self, shard: Shard) -> list[SpooledFile]:
        return shard.spool(self._file.fileno())

    def add(self, name: str, parts: Iterable[bytes]) -> SpooledFile:
        with self.appending() as file:
            start = file.tell()
            file.writelines(parts)
            return SpooledFile(name, start, file.tell() - start)

    @contextmanager
    def appending(self) -> Iterator[IO[bytes]]:
        with self._reporting():
            self._file.seek(0, os.SEEK_END)
            yield self._file
            self._file.flush()

    def parts(self) -> Iterator[bytes]:
        """All that the spool holds."""
        self._file.seek(0)
        while part := self._file.read(PART_BYTES):
            yield part

    def read(self, file: SpooledFile, offset: int) -> bytes:
        """A part of the file, which is empty at its end."""
        length = max(min(PART_BYTES, file.length - offset), 0)
        with self._reporting():
            return os.pread(self._file.fileno(), length, file.offset + offset)

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting("keep a temporary copy in", self._folder)
