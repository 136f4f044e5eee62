"""`shoal.open` and `shoal.connect`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import cast

from shoal._api.database import Database
from shoal._backends.backend import Backend
from shoal._errors import BadRequest


def open(path: str | os.PathLike[str] | None = None) -> Database:
    """Opens a data folder in this process.

    Several processes of one user may open a folder, and a handle may cross `fork`. One process owns
    the files and answers the others, and when it exits or dies another takes over. A write that is
    on its way as the owner dies raises `OutcomeUnknown`. If the owner is frozen, opening and each
    call raise `FolderLocked`. A folder that cannot be written to opens read-only.

    Args:
        path: The folder, which is made if it is missing. Without one, the database is temporary and
            is deleted when it is closed.

    Example:
        >>> with shoal.open("data") as db:
        ...     db["notes"].put({"text": "hello"}).result
        'created'
    """
    from shoal._backends.shared import SharedBackend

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
    """Connects to a running `shoal serve`, and gives the same API as `open`.

    Args:
        url: The server's address. It may hold a user and password.
        api_key: The key that the server was given with `--api-key`.
        basic_auth: A user and a password.
        ca_certs: A file of certificates to trust in place of the system's.
        timeout: The seconds to wait for each answer. Without it there is no limit.

    Raises:
        Unavailable: Nothing answers at the URL.
        BadRequest: The server's release and this one have no protocol in common.

    Example:
        >>> with shoal.connect("http://localhost:9200", timeout=30) as db:
        ...     db["notes"].put({"text": "hello"}).result
        'created'
    """
    from shoal._backends.dialing import to_server

    backend = to_server(url, api_key, basic_auth, ca_certs, timeout)
    try:
        backend.negotiate()
    except BaseException:
        backend.close()
        raise
    return Database(cast(Backend, backend))
