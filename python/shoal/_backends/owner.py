"""Owning a data folder: holding it open, and answering the other processes that use it."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from shoal._backends.forking import importing
from shoal._backends.local import LocalBackend
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.single_node import SingleNodeCoordinator
from shoal._core.shard import ProbeResponder
from shoal._node.folder import DataFolder
from shoal._server import owner_socket
from shoal._server.limits import Limits
from shoal._server.listener import Listener, Peer

# A caller is as trusted as code in this process, which has no such limits.
_LIMITS = Limits(body_bytes=2**40, head_bytes=2**24, requests=2**20, connections=2**14)
_DRAIN_SECONDS = 10


class Owner:
    """Raises `FolderLocked` if the folder has one already. A temporary folder goes at the close."""

    def __init__(
        self,
        path: Path,
        *,
        temporary: bool = False,
        open: Callable[[Path], Coordinator] = SingleNodeCoordinator.open,
    ) -> None:
        self.coordinator = open(path)
        self.backend = LocalBackend(self.coordinator)
        self._temporary = temporary
        self._service: Callable[[Peer], None] | None = None
        self._listener: Listener | None = None
        # Each user of a read-only folder opens it for itself.
        if not self.coordinator.node.folder.read_only:
            # On a file system without sockets, the folder still works for one process at a time.
            with suppress(OSError):
                self._listen(self.coordinator.node.folder)

    def close(self) -> None:
        """Answers the requests that have begun, then lets go. In a forked child it does nothing."""
        folder = self.coordinator.node.folder
        if not folder.lock.held:
            return
        try:
            if self._listener:
                with suppress(OSError):
                    if folder.lock.is_in_place():
                        owner_socket.announce_closing(folder.path)
                self._listener.drain(_DRAIN_SECONDS)
        finally:
            try:
                self.coordinator.close()
            finally:
                if self._temporary:
                    shutil.rmtree(folder.path, ignore_errors=True)

    def _listen(self, folder: DataFolder) -> None:
        """Probes are answered for as long as the lock is held, so that others wait for a close."""
        owner_socket.prepare(folder.path)
        with owner_socket.listen(folder.path, owner_socket.PROBES) as probes:
            responder = ProbeResponder(probes.fileno())

        def stop() -> None:
            responder.close()
            with suppress(OSError):
                if folder.lock.is_in_place():
                    owner_socket.remove(folder.path)

        folder.lock.before_release = stop
        listening = owner_socket.listen(folder.path, owner_socket.CALLS)
        self._listener = Listener(listening, self._serve, _LIMITS.connections)

    def _serve(self, peer: Peer) -> None:
        with importing:
            if self._service is None:
                from shoal._backends import forwarding  # noqa: F401  It adds its routes.
                from shoal._rest import handle
                from shoal._server.connection import Service
                from shoal._server.guard import Guard

                self._service = Service(partial(handle, self.coordinator), Guard(), _LIMITS)
        self._service(peer)
