"""The backend of a process that does not hold the data: it asks the one that does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from shoal._api import forwarding
from shoal._api.channel import Channel, ContactLost
from shoal._errors import Error, OutcomeUnknown, OutOfReach, Unavailable
from shoal._rest.calls import interpret, prepare
from shoal._rest.messages import Response

# Doing one of these twice is not the same as doing it once.
_WRITES = ("create_index", "write", "update", "load")
_READS_BY_POST = {"_search", "_msearch", "_count", "_mget", "_analyze", "_explain", "_field_caps"}
_READS_BY_POST |= {"_validate", "_refresh", "_flush", "_shoal", "_sql"}


class RemoteBackend:
    """Has the methods of `Backend`. `where` names the other end in messages."""

    def __init__(self, channel: Channel, where: str) -> None:
        self._channel = channel
        self._where = where
        self._closed = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in forwarding.FORWARDED:
            raise AttributeError(name)
        return partial(self._call, name)

    def request(self, method: str, path: str, params: Mapping[str, Any] | None, body: Any) -> Any:
        method, target, data = prepare(method, path, params, body)
        segments = target.partition("?")[0].split("/")
        reads = method in ("GET", "HEAD") or not _READS_BY_POST.isdisjoint(segments[:3])
        scrolls = segments[1:3] == ["_search", "scroll"]
        return interpret(method, self._exchange(not reads, scrolls, method, target, data))

    def backup(self, destination: Path) -> None:
        from shoal._api.archive import receive

        def download(archive: IO[bytes]) -> None:
            interpret("POST", self._exchange(False, False, "POST", "/_shoal/backup", sink=archive))

        receive(destination, download)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _call(self, name: str, *arguments: Any) -> Any:
        body = forwarding.pack_arguments(name, arguments)
        target = f"/_shoal/call/{name}"
        response = self._exchange(
            name in _WRITES, name == "scroll", "POST", target, body, forwarding.CONTENT_TYPE
        )
        if response.status != 200:
            interpret("POST", response)
            raise Error(f"{self._where} gave the status {response.status}", status=response.status)
        return forwarding.unpack_result(name, response.body)

    def _exchange(self, writes: bool, scrolls: bool, *request: Any, **options: Any) -> Response:
        if self._closed:
            raise OutOfReach("the database is closed", type=Unavailable.type)
        try:
            return self._channel.exchange(*request, **options)
        except ContactLost as lost:
            if lost.delivered and writes:
                raise OutcomeUnknown(
                    f"contact with {self._where} was lost during a write ({lost}), so its outcome "
                    "is unknown; read to find out, or repeat it if that does no harm"
                ) from lost.cause
            kind = Unavailable if lost.delivered and scrolls else OutOfReach
            raise kind(f"cannot reach {self._where}: {lost}") from lost.cause
