"""Aliases, and rolling one over."""

from __future__ import annotations

from shoal._actions.admin import rollover
from shoal._actions.indices import aliases
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import INDICES, MASTER, route
from shoal._rest.routes.indices import with_active_shards
from shoal._state.cluster_state import Json

_ONE = ("/{index}/_alias/{name}", "/{index}/_aliases/{name}")


@route("POST", "/_aliases", params=MASTER, body=True)
def update(c: Coordinator, r: Request) -> Json:
    return aliases.update(c, r.json())


@route("PUT POST", *_ONE, "/_alias/{name}", "/_aliases/{name}", params=MASTER, body=True)
@route("PUT", "[/{index}]/_alias", "/{index}/_aliases", params=MASTER, body=True)
def put(c: Coordinator, r: Request) -> Json:
    return aliases.put(c, r.parts.get("index"), r.parts.get("name"), r.json())


@route("DELETE", *_ONE, params=MASTER)
def delete(c: Coordinator, r: Request) -> Json:
    return aliases.delete(c, r.index, r.parts["name"])


@route("GET", "[/{index}]/_alias", "[/{index}]/_aliases", params=f"{INDICES} {MASTER}")
@route("GET HEAD", "[/{index}]/_alias/{name}", params=f"{INDICES} {MASTER}")
def get(c: Coordinator, r: Request) -> Response:
    listed, missing = aliases.get(c, r.index, r.parts.get("name"), r.indices_options())
    if missing:
        fault = {"error": f"there is no alias [{','.join(missing)}]", "status": 404}
        return answer(fault | listed, 404)
    return answer(listed, 404 if r.method == "HEAD" and not listed else 200)


@route(
    "POST",
    "/{index}/_rollover[/{new_index}]",
    params=f"{MASTER} dry_run lazy=false wait_for_active_shards",
    body=True,
)
def roll_over(c: Coordinator, r: Request) -> Json:
    wait = with_active_shards(c, r)
    done = rollover.rollover(
        c, r.index, r.parts.get("new_index"), r.json(), dry_run=r.flag("dry_run")
    )
    return wait(done, done["new_index"]) if done["rolled_over"] else done
