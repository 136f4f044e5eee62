"""shoal's own routes about the data folder: checking it, copying it, and fencing its writers."""

from __future__ import annotations

from shoal._actions.admin.backup import archive
from shoal._actions.admin.check import check
from shoal._actions.documents import fences
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import Request, Response
from shoal._rest.router import route
from shoal._state.cluster_state import Json


@route("POST", "/_shoal/check")
def check_(c: Coordinator, r: Request) -> Json:
    return check(c)


@route("POST", "/_shoal/fences", body=True)
def claim(c: Coordinator, r: Request) -> Json:
    return {"epoch": fences.claim(c, r.json())}


@route("POST", "/_shoal/backup")
def backup_(c: Coordinator, r: Request) -> Response:
    """A tar archive of a data folder. The client names no path on the server."""
    return Response(content_type="application/x-tar", file=archive(c))
