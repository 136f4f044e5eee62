"""Reaching a server by its URL, or the owner of a data folder by its socket."""

from __future__ import annotations

import os
import socket
from base64 import b64encode
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from shoal._backends.channel import Channel, receive
from shoal._backends.liveness import WatchedSocket
from shoal._backends.remote import RemoteBackend
from shoal._errors import BadRequest
from shoal._server import owner_socket

if TYPE_CHECKING:
    import ssl

_CONNECT_SECONDS = 10
# A machine that loses power says nothing, and by default TCP would first ask after two hours.
# macOS has another name for the first of these.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def to_server(
    url: str,
    api_key: str | None,
    basic_auth: tuple[str, str] | None,
    ca_certs: str | os.PathLike[str] | None,
    timeout: float | None,
) -> RemoteBackend:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        host = parts.netloc.rpartition("@")[2].encode("idna")
    except ValueError as error:
        raise BadRequest(f"the URL cannot be read: {error}") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or not port or parts.query:
        raise BadRequest("the URL of a server is like http://localhost:9200")
    if parts.username and not basic_auth:
        basic_auth = (unquote(parts.username), unquote(parts.password or ""))
    head = b"Host: %b\r\n" % host
    if api_key and basic_auth:
        raise BadRequest("give either an API key or a user and password, not both")
    if api_key:
        if not (api_key.isascii() and api_key.isprintable()):
            raise BadRequest("an API key is printable ASCII")
        head += b"Authorization: ApiKey %b\r\n" % api_key.encode()
    elif basic_auth:
        head += b"Authorization: Basic %b\r\n" % b64encode(":".join(basic_auth).encode())
    tls = _tls(ca_certs) if parts.scheme == "https" else None
    dial = partial(_dial_server, parts.hostname, port, tls, timeout)
    channel = Channel(dial, head, quote(parts.path.rstrip("/"), safe="/%"))
    return RemoteBackend(channel, f"the server at {parts.scheme}://{host.decode()}")


def to_owner(folder: Path) -> RemoteBackend:
    channel = Channel(partial(_dial_owner, folder), b"Host: localhost\r\n")
    return RemoteBackend(channel, f"the process that owns {folder}", is_owner=True)


def _tls(ca_certs: str | os.PathLike[str] | None) -> ssl.SSLContext:
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_certs)
    except OSError as error:
        raise BadRequest(f"cannot read the certificates in {ca_certs}: {error}") from None


def _dial_server(
    host: str, port: int, tls: ssl.SSLContext | None, timeout: float | None
) -> socket.socket:
    connection = socket.create_connection((host, port), timeout or _CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _PROBES.items():
        if option := getattr(socket, name, None):
            connection.setsockopt(socket.IPPROTO_TCP, option, value)
    if tls:
        connection = tls.wrap_socket(connection, server_hostname=host)
    connection.settimeout(timeout)
    return connection


def _dial_owner(folder: Path) -> socket.socket:
    """An owner that is closing answers every connection that it has accepted, and drops the others.
    A first exchange shows that this one is accepted, so that no write is lost in that way."""
    connection = WatchedSocket(folder)
    try:
        owner_socket.connect(folder, owner_socket.CALLS, connection)
        connection.sendall(b"HEAD / HTTP/1.1\r\n\r\n")
        receive(connection, "HEAD")
    except BaseException:
        connection.close()
        raise
    return connection
