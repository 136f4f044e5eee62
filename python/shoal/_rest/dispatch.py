"""Answering one request: find its route, check it, run it, and shape the answer."""

from __future__ import annotations

import logging
import traceback
from codecs import BOM_UTF8
from time import perf_counter

from shoal._coordinator.coordinator import Coordinator
from shoal._core.memory import Reservation, lines_size, tree_size
from shoal._errors import BadRequest, Error, with_root_cause
from shoal._rest import routes  # noqa: F401  Importing it fills the table.
from shoal._rest.messages import JSON, Request, Response, answer
from shoal._rest.presentation import check_presentation, present
from shoal._rest.request_counts import COUNTS
from shoal._rest.router import Route, find
from shoal._state.cluster_state import Json

_log = logging.getLogger("shoal.rest")
# A body up to this size decodes to too little to count.
_SMALL_BODY = 4096


def handle(c: Coordinator, request: Request) -> Response:
    """Never raises for a bad request or a bug: both become an error response."""
    began = perf_counter()
    name = "unknown"
    try:
        route = find(request)
        name = route.name
        response = run(c, route, request)
    except Error as error:
        response = refusal(error, request)
    except Exception as bug:
        _log.exception("%s %s failed", request.method, request.path)
        response = refusal(Error(f"a fault in shoal, which its log describes: {bug!r}"), request)
    COUNTS.record(name, response.status, perf_counter() - began)
    return response


def run(c: Coordinator, route: Route, request: Request) -> Response:
    """Everything that can refuse a request for its form does so before the handler acts."""
    if request.params:
        _check_params(route, request)
    # Editors on Windows put a byte order mark before the files that are sent as bodies.
    request.body = request.body.removeprefix(BOM_UTF8)
    if request.body and not route.body and request.body.strip() not in (b"", b"{}"):
        raise BadRequest(f"{request.method} {request.path} takes no body")
    if len(request.body) <= _SMALL_BODY:
        return _answer(c, route, request)
    with Reservation() as memory:
        memory.add((lines_size if route.body == "lines" else tree_size)(request.body))
        return _answer(c, route, request)


def _answer(c: Coordinator, route: Route, request: Request) -> Response:
    result = route.handler(c, request)
    response = result if type(result) is Response else answer(result)
    return present(response, request) if request.params or "yaml" in request.accept else response


def refusal(error: Error, request: Request | None = None) -> Response:
    """The error in Elasticsearch's envelope."""
    body: Json = {"error": with_root_cause(error), "status": error.status}
    params = request.params if request else {}
    if params.get("error_trace") in ("", "true"):
        body["error"]["stack_trace"] = "".join(traceback.format_exception(error))
    response = answer(body, error.status)
    if params.get("pretty") in ("", "true"):
        response = present(response, Request("GET", "/?pretty"))
    if error.status == 405:
        response.headers = (("Allow", ",".join(error.details["allowed"])),)
    return response


def _check_params(route: Route, request: Request) -> None:
    params = request.params
    if not params.keys() <= route.params:
        from difflib import get_close_matches

        unknown = min(params.keys() - route.params)
        close = get_close_matches(unknown[:100], route.params, n=1)
        raise BadRequest(
            f"{request.method} {request.path} has no parameter [{unknown}]"
            + (f"; is [{close[0]}] meant?" if close else "")
        )
    for name, value in route.only.items():
        if params.get(name, value) != value:
            raise BadRequest(f"[{name}] is supported only as {name}={value}")
    for name in ("timeout", "master_timeout", "cluster_manager_timeout"):
        request.seconds(name)
    check_presentation(request)
    if "source" in params:
        if request.body or params.get("source_content_type") not in (JSON, "application/x-ndjson"):
            raise BadRequest(f"[source] stands in for a body, and needs source_content_type={JSON}")
        request.body = params["source"].encode()
