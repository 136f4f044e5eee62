"""Who may send requests: credentials, and the checks that keep web pages out.

A page can make a browser send requests to any address, loopback included. It cannot hide its
`Origin`, nor send a JSON content type without asking first, and if it points a name of its own at
this machine then `Host` shows that name.
"""

from __future__ import annotations

import hmac
import ipaddress
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache

from shoal._errors import BadRequest, Error

Headers = Mapping[bytes, bytes]
"""A request's headers, by lower-case name."""

CHALLENGES = (
    ("WWW-Authenticate", 'Basic realm="shoal", charset="UTF-8"'),
    ("WWW-Authenticate", "ApiKey"),
)
_BODY_TYPES = {
    b"application/json",
    b"application/x-ndjson",
    b"application/vnd.elasticsearch+json",
    b"application/vnd.elasticsearch+x-ndjson",
    b"application/vnd.shoal+msgpack",
}


class Guard:
    """`users` are `name:password`. An API key is what follows `ApiKey` in the header, or the
    `id:secret` that clients encode to that. With `hosts`, only those names, `localhost` and
    addresses are accepted in `Host`."""

    def __init__(
        self,
        *,
        api_keys: Iterable[str] = (),
        users: Iterable[str] = (),
        hosts: Iterable[str] | None = None,
    ) -> None:
        self._accepted = [b"basic " + b64encode(user.encode()) for user in users]
        for key in map(str.encode, api_keys):
            self._accepted += [b"apikey " + key, b"apikey " + b64encode(key)]
        self._hosts = None if hosts is None else frozenset(host.lower() for host in hosts)

    def check(self, headers: Headers, has_body: bool) -> None:
        if self._accepted:
            self._authenticate(headers.get(b"authorization", b""))
        host = headers.get(b"host", b"localhost")
        if self._hosts is not None and not _is_ours(host, self._hosts):
            raise _forbidden(
                f"this server does not answer to the name [{_shown(host)}]; see --allow-host"
            )
        origin = headers.get(b"origin")
        foreign = origin is not None and origin.partition(b"://")[2] != host
        if foreign or headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
            raise _forbidden("requests that a web page makes are refused")
        if has_body:
            _check_content_type(headers.get(b"content-type", b""))

    def _authenticate(self, given: bytes) -> None:
        scheme, _, secret = given.partition(b" ")
        given = scheme.lower() + b" " + secret.strip()
        if not sum(hmac.compare_digest(given, accepted) for accepted in self._accepted):
            fault = "these credentials are wrong" if secret else "this server needs credentials"
            raise Error(fault, type="security_exception", status=401)


@lru_cache(maxsize=64)
def answer_type(accept: bytes) -> bytes:
    """The content type of a JSON answer: the versioned one, for a client that asks for it."""
    version = _compatible_with(accept)
    if version and b"vnd.elasticsearch+json" in accept:
        return b"application/vnd.elasticsearch+json;compatible-with=" + version
    return b"application/json"


@lru_cache(maxsize=64)
def _check_content_type(given: bytes) -> None:
    if given.partition(b";")[0].strip().lower() not in _BODY_TYPES:
        raise Error(
            f"a body needs the Content-Type application/json or application/x-ndjson, "
            f"not [{_shown(given)}]",
            type="media_type_header_exception",
            status=406,
        )
    _compatible_with(given)


def _compatible_with(media_type: bytes) -> bytes | None:
    _, found, rest = media_type.lower().partition(b"compatible-with=")
    version = rest.replace(b",", b";").partition(b";")[0].strip()
    if found and version not in (b"8", b"9"):
        raise BadRequest(
            f"compatible-with is 8 or 9, not [{_shown(version)}]",
            type="media_type_header_exception",
        )
    return version or None


@lru_cache(maxsize=64)
def _is_ours(host: bytes, names: frozenset[str]) -> bool:
    text = _shown(host).lower()
    name = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name in names or name == "localhost"
    return True


def _shown(value: bytes) -> str:
    return value.decode("latin-1")


def _forbidden(reason: str) -> Error:
    return Error(reason, type="security_exception", status=403)
