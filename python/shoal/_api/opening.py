"""`shoal.open` and `shoal.connect`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import cast

from shoal._api.backend import Backend
from shoal._api.database import Database
from shoal._errors import BadRequest


def open(path: str | os.PathLike[str] | None = None) -> Database:
    """Opens a data folder, which is made if it is missing. With no path, the database is temporary,
    and is deleted when it is closed.

    Several processes of one user may open a folder, and a handle may cross `fork`. One owns the
    files and answers the others, and when it exits or dies another takes over. A write that is on
    its way as the owner dies raises `OutcomeUnknown`.
    """
    from shoal._api.shared import SharedBackend

    if path is None:
        from tempfile import mkdtemp

        backend = SharedBackend(Path(mkdtemp(prefix="shoal-")), temporary=True)
    else:
        backend = SharedBackend(_folder(os.fsdecode(path)))
    return Database(cast(Backend, backend))


def _folder(path: str) -> Path:
    """Refuses what nobody meant for a data folder."""
    if not path or "\0" in path:
        raise BadRequest(f"{path!r} is not the path of a folder")
    if path.startswith(("http://", "https://")):
        raise BadRequest("shoal.open takes a folder; for a URL, use shoal.connect")
    path = os.path.expanduser(path)  # noqa: PTH111  This one leaves an unknown ~name alone.
    if os.path.isfile(path):  # noqa: PTH113  This one never raises.
        raise BadRequest(f"{path} is a file, not a data folder")
    return Path(path)


def connect(
    url: str,
    *,
    api_key: str | None = None,
    basic_auth: tuple[str, str] | None = None,
    ca_certs: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
) -> Database:
    """The same API for a running `shoal serve`. Raises `Unavailable` if nothing answers there.

    The URL may hold a user and password. `ca_certs` is a file of certificates to trust in place of
    the system's. `timeout` is the seconds to wait for each answer; without it there is no limit.
    """
    from shoal._api.dialing import to_server

    backend = to_server(url, api_key, basic_auth, ca_certs, timeout)
    backend.request("GET", "/", None, None)
    return Database(cast(Backend, backend))
