"""Telling an owner that is frozen from one that is only slow.

A call may take any time. So while it waits, its caller probes the owner, whose answer comes from
a native thread: neither a long call nor a busy GIL delays it, but stopping the process does.
"""

from __future__ import annotations

import socket
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from shoal._backends.channel import Frozen
from shoal._node.lock import holder_of
from shoal._server import owner_socket

Result = TypeVar("Result")

# This is the wait before each probe, and then for its answer.
_WAIT_SECONDS = 1.0
# Probes are counted, and not time, since the caller may itself have been stopped meanwhile.
_MISSED_PROBES = 5


def is_running(folder: Path) -> bool:
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(_WAIT_SECONDS)
            owner_socket.connect(folder, owner_socket.PROBES, probe)
            return not probe.recv(1)
    except OSError:
        return False


class WatchedSocket(socket.socket):
    """A connection to a folder's owner, which raises `Frozen` rather than wait for ever. The kernel
    keeps the time, where Python's own timeout would cost a `poll` before each call."""

    def __init__(self, folder: Path) -> None:
        super().__init__(socket.AF_UNIX)
        self._folder = folder
        self.settimeout(None)
        timeval = struct.pack("ll", *divmod(int(_WAIT_SECONDS * 10**6), 10**6))
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self.setsockopt(socket.SOL_SOCKET, option, timeval)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._while_running(super().recv, size, flags)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._while_running(self.send, rest, flags) :]

    def _while_running(self, call: Callable[..., Result], *arguments: Any) -> Result:
        missed = 0
        while True:
            try:
                return call(*arguments)
            except BlockingIOError:
                if missed == _MISSED_PROBES:
                    raise Frozen(
                        f"{holder_of(self._folder)} does not answer, and seems to be stopped "
                        "or frozen; resume it or end it"
                    ) from None
            missed = 0 if is_running(self._folder) else missed + 1
