"""The folder of `shoal serve`, which another process may own when the server starts."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from shoal._backends.owner import Owner
from shoal._backends.shared import SharedBackend
from shoal._errors import Error, OutOfReach
from shoal._node.folder import DataFolder
from shoal._node.lock import holder_of
from shoal._rest import handle
from shoal._rest.dispatch import refusal
from shoal._rest.messages import Request, Response

_log = logging.getLogger("shoal.server")


class _Owned(NamedTuple):
    answer: Callable[[Request], Response]


class ServedFolder(SharedBackend):
    """Answers requests itself while it owns the folder, and otherwise passes them to the owner."""

    def __init__(self, path: Path, http_address: tuple[str, int]) -> None:
        self._http_address = http_address
        super().__init__(path)
        if not self.is_owner:
            _log.info("%s has %s open, and gets the requests until it ends", holder_of(path), path)

    @property
    def is_owner(self) -> bool:
        return isinstance(self._current, _Owned)

    def answer(self, request: Request) -> Response:
        """Like `handle`, it gives an error as a response."""
        try:
            if (backend := self._current) is not None:
                try:
                    response: Response = backend.answer(request)
                    return response
                except OutOfReach:
                    pass
            response = self._call_again(backend, "answer", (request,))
        except Error as error:
            response = refusal(error, request)
        return response

    def take_over_if_free(self) -> None:
        """A failure is left for the next request to meet and report."""
        with self._lock, suppress(Error):
            let_go = self._let_go
            is_wanted = not (self._closed or self.is_owner) and DataFolder.exists(self._path)
            if is_wanted and self._own(first=False):
                let_go()

    def _backend_of(self, owner: Owner) -> _Owned:
        owner.coordinator.http_address = self._http_address
        return _Owned(partial(handle, owner.coordinator))
