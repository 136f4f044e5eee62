"""The public server: a node's routes at a TCP address."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from shoal._actions.admin import nodes
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, Unavailable
from shoal._rest import handle
from shoal._rest.messages import Request, Response
from shoal._server.connection import Service
from shoal._server.guard import Guard
from shoal._server.limits import Limits
from shoal._server.listener import Listener

if TYPE_CHECKING:
    import ssl

_DRAIN_SECONDS = 30


class Options(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 9200
    api_keys: Sequence[str] = ()
    users: Sequence[str] = ()
    no_auth: bool = False
    """Whether an address other than loopback may go without credentials."""
    allowed_hosts: Sequence[str] = ()
    certificate: Path | None = None
    key: Path | None = None
    limits: Limits = Limits()


class Server:
    """Binds at once, so that bad options are refused before a data folder is touched."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._tls = _tls(options)
        self._listener: Listener | None = None
        try:
            found = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)
            # Of `localhost`'s addresses, clients are surest to try the IPv4 one.
            family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
            self._guard = _guard(options, ipaddress.ip_address(address[0]).is_loopback)
            self._socket = socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
        except (OSError, UnicodeError) as error:
            raise Unavailable(f"cannot listen on {options.host}:{options.port}: {error}") from None

    @property
    def address(self) -> tuple[str, int]:
        host, port = self._socket.getsockname()[:2]
        return host, port

    def start(self, c: Coordinator) -> str:
        """Begins to answer, and returns the URL."""
        c.http_address = self.address
        return self._start(partial(handle, c), nodes.http_address(c))

    def start_with(self, answer: Callable[[Request], Response]) -> str:
        """As `start`, for requests that no one coordinator answers."""
        host, port = self.address
        return self._start(answer, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")

    def _start(self, answer: Callable[[Request], Response], address: str | None) -> str:
        limits = self._options.limits
        service = Service(answer, self._guard, limits)
        self._listener = Listener(self._socket, service, limits.connections, self._tls)
        return f"{'https' if self._tls else 'http'}://{address}"

    def close(self) -> None:
        """Answers the requests that have begun."""
        if self._listener:
            self._listener.drain(_DRAIN_SECONDS)
        self._socket.close()


def _guard(options: Options, loopback: bool) -> Guard:
    if not all(key.strip() for key in options.api_keys):
        raise BadRequest("an API key cannot be empty")
    if not all(all(user.partition(":")) for user in options.users):
        raise BadRequest("a user is given as NAME:PASSWORD")
    guarded = bool(options.api_keys or options.users)
    if not (loopback or guarded or options.no_auth):
        raise BadRequest(
            f"anyone who can reach {options.host} could read and delete the data; "
            "give --api-key or --user, or accept that with --no-auth"
        )
    checks_host = options.allowed_hosts or (loopback and not guarded)
    hosts = [options.host, *options.allowed_hosts] if checks_host else None
    return Guard(api_keys=options.api_keys, users=options.users, hosts=hosts)


def _tls(options: Options) -> ssl.SSLContext | None:
    if not options.certificate:
        if options.key:
            raise BadRequest("--tls-key goes with --tls-cert")
        return None
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(options.certificate, options.key, password="")
    except OSError as error:
        raise BadRequest(f"cannot use {options.certificate} and its key: {error}") from None
    return context
