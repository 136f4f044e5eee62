"""The backend of a process that does not hold the data: it asks the one that does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from shoal._backends import forwarding
from shoal._backends.backend import OwnerLost
from shoal._backends.channel import Channel, ContactLost, Frozen
from shoal._core.cancel import Cancellable
from shoal._errors import Error, FolderLocked, OutcomeUnknown, OutOfReach, Unavailable
from shoal._rest.calls import interpret, prepare
from shoal._rest.effects import Effects, effects, effects_of_call, segments
from shoal._rest.messages import Request, Response

_NO_EFFECTS = Effects(writes=False, scrolls=False)


class RemoteBackend:
    """Has the methods of `Backend`. `where` names the other end in messages, which is a server or
    the owner of a folder."""

    def __init__(self, channel: Channel, where: str, *, is_owner: bool = False) -> None:
        self._is_owner = is_owner
        self._channel = channel
        self._where = where
        self._closed = False
        self._protocol = max(forwarding.PROTOCOLS)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in forwarding.FORWARDED:
            raise AttributeError(name)
        return partial(self._call, name)

    def negotiate(self) -> None:
        """Settles on a version of the calls, or raises an error that names both sides'."""
        response = self._exchange(_NO_EFFECTS, "GET", "/_shoal/call")
        has_no_route = response.status in (400, 404, 405)
        offer = None if has_no_route else interpret("GET", response)
        self._protocol = forwarding.agree(offer, self._where)

    def request(self, method: str, path: str, params: Mapping[str, Any] | None, body: Any) -> Any:
        method, target, data = prepare(method, path, params, body)
        return interpret(method, self._exchange(effects(method, target), method, target, data))

    def answer(self, request: Request) -> Response:
        """Passes on a request that this process has been sent, and returns the answer as it is."""
        method, target = request.method, request.target
        changes = effects(method, target)
        send = partial(self._exchange, changes, method, target, request.body, accept=request.accept)
        if segments(target) != ["_shoal", "backup"]:
            # The owner lists the task. This one only passes on that the client has left.
            with (task := Cancellable("", "", "", "")):
                return send(task=None if changes.writes else task)
        from shoal._node.spool import Spool

        spool = Spool()
        with spool.appending() as file:
            response = send(sink=file)
        if response.status == 200:
            response.file = spool.parts()
        return response

    def backup(self, destination: Path) -> None:
        from shoal._backends.archive import receive

        def download(archive: IO[bytes]) -> None:
            interpret("POST", self._exchange(_NO_EFFECTS, "POST", "/_shoal/backup", sink=archive))

        receive(destination, download)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _call(self, name: str, *arguments: Any) -> Any:
        body = forwarding.pack_arguments(name, arguments)
        target = f"/_shoal/call/{name}?protocol={self._protocol}"
        response = self._exchange(
            effects_of_call(name), "POST", target, body, forwarding.CONTENT_TYPE
        )
        if response.status != 200:
            interpret("POST", response)
            raise Error(f"{self._where} gave the status {response.status}", status=response.status)
        return forwarding.unpack_result(name, response.body)

    def _exchange(self, changes: Effects, *request: Any, **options: Any) -> Response:
        if self._closed:
            raise OutOfReach("the database is closed", type=Unavailable.type)
        options["is_read"] = is_read = changes == _NO_EFFECTS
        try:
            return self._channel.exchange(*request, **options)
        except ContactLost as lost:
            if self._closed and is_read:
                raise OutOfReach("the database is closed", type=Unavailable.type) from None
            is_frozen = isinstance(lost.cause, Frozen)
            if lost.delivered and changes.writes:
                has_ended = self._is_owner and isinstance(lost.cause, ConnectionError)
                raise (OwnerLost if has_ended else OutcomeUnknown)(
                    f"contact with {self._where} was lost during a write ({lost}), so its outcome "
                    "is unknown; read to find out, or repeat it if that does no harm"
                ) from lost.cause
            kind = Unavailable if lost.delivered and changes.scrolls else OutOfReach
            reason = f"cannot reach {self._where}: {lost}"
            raise (FolderLocked if is_frozen else kind)(reason) from lost.cause
