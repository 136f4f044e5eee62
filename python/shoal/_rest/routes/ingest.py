"""Ingest pipelines."""

from __future__ import annotations

from shoal._actions.ingest import stored
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import MASTER, route
from shoal._state.cluster_state import Json


@route("PUT", "/_ingest/pipeline/{id}", params=f"{MASTER} if_version", body=True)
def put_pipeline(c: Coordinator, r: Request) -> Json:
    r.required_body()
    return stored.put(c, r.parts["id"], r.json(), if_version=r.integer("if_version"))


@route("GET", "/_ingest/pipeline[/{id}]", params=f"{MASTER} summary")
def get_pipeline(c: Coordinator, r: Request) -> Response:
    found = stored.get(c, r.parts.get("id"), summary=r.flag("summary"))
    return answer(found, 200 if found else 404)


@route("DELETE", "/_ingest/pipeline/{id}", params=MASTER)
def delete_pipeline(c: Coordinator, r: Request) -> Json:
    return stored.delete(c, r.parts["id"])


@route("GET POST", "/_ingest/pipeline[/{id}]/_simulate", params="verbose", body=True)
def simulate(c: Coordinator, r: Request) -> Json:
    r.required_body()
    return stored.simulate(c, r.parts.get("id"), r.json(), verbose=r.flag("verbose"))
