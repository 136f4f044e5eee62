"""shoal's own routes about the data folder: checking it and copying it."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from shoal._actions.backup import backup
from shoal._actions.check import check
from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import Json
from shoal._node.files import reporting
from shoal._rest.messages import Request, Response
from shoal._rest.router import route

_PART_BYTES = 2**20


@route("POST", "/_shoal/check")
def check_(c: Coordinator, r: Request) -> Json:
    return check(c)


@route("POST", "/_shoal/backup")
def backup_(c: Coordinator, r: Request) -> Response:
    """A tar archive of a data folder. The client names no path on the server."""
    from tempfile import mkdtemp

    # A TemporaryDirectory goes as the program exits, before the requests under way are answered.
    with reporting("make a temporary folder for", c.node.folder.path):
        scratch = Path(mkdtemp(prefix="shoal-backup-"))
    try:
        backup(c, scratch)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    parts = _archive(scratch)
    # Started, so that it removes the folder even if it is dropped unread.
    next(parts)
    return Response(content_type="application/x-tar", file=parts)


def _archive(folder: Path) -> Iterator[bytes]:
    """The node file comes last, so that an archive cut short is not taken for a data folder."""
    import tarfile

    try:
        yield b""
        files = [path for path in folder.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: (path == folder / "node", path)):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            yield entry.tobuf()
            with path.open("rb") as file:
                while part := file.read(_PART_BYTES):
                    yield part
            yield bytes(-entry.size % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
