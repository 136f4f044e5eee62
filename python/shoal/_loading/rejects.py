"""The file that refused documents go to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from shoal._errors import BadRequest, Refusal
from shoal._node.files import reporting, sync


class Rejects:
    """A JSON Lines file of refusals. Each is appended by one write, so that loaders can share
    it."""

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> None:
        self._path = Path(path)
        if self._path.exists() and any(map(self._path.samefile, inputs)):
            raise BadRequest(f"{self._path} is being loaded, so it cannot take the rejects")
        with reporting("write to", self._path):
            self._file = self._path.open("ab", buffering=0)
        self._unsynced = False

    def add(self, refusal: Refusal, **place: object) -> None:
        """`place` says where it came from, if not from a line of a file."""
        file = refusal.file and os.fsencode(refusal.file).decode(errors="replace")
        entry = (place or {"file": file, "line": refusal.line}) | {
            "id": refusal.id,
            "type": refusal.error.type,
            "reason": refusal.error.reason,
            "document": refusal.document,
        }
        line = msgspec.json.encode(entry) + b"\n"
        with reporting("write to", self._path):
            while line:
                line = line[self._file.write(line) :]
        self._unsynced = True

    def sync(self) -> None:
        if self._unsynced and self._path.is_file():
            with reporting("write to", self._path):
                sync(self._file.fileno())
        self._unsynced = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._file:
            self.sync()
