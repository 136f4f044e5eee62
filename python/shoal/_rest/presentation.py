"""The parameters that shape any answer: `filter_path`, `human`, `pretty` and `format`."""

from __future__ import annotations

from typing import Any

import msgspec

from shoal._core.memory import Reservation
from shoal._core.presentation import filter_paths, indented_size
from shoal._errors import BadRequest
from shoal._rest.answer_memory import reserve_for_answer
from shoal._rest.messages import JSON, Request, Response, decode, encode
from shoal._rest.quantities import format_bytes, format_millis

_YAML = "application/yaml"
# Only in these answers is every key shoal's own, so that its ending tells its unit.
_STATISTICS = {"_stats", "_segments", "_nodes", "stats", "health"}


def check_presentation(request: Request) -> None:
    for name in ("pretty", "human", "error_trace"):
        request.flag(name)
    wanted = request.text("format")
    known = ["json", "yaml"]
    if request.path.startswith("/_cat"):
        known += ["text", "txt"]
    elif request.path.strip("/") == "_sql":
        known += ["txt", "csv", "tsv"]
    if wanted not in (None, *known):
        raise BadRequest(f"the format [{wanted}] is not supported; ask for {', '.join(known)}")


def present(response: Response, request: Request) -> Response:
    if response.content_type != JSON or not response.body:
        return response
    paths = request.names("filter_path")
    human = request.flag("human") and not _STATISTICS.isdisjoint(request.path.split("/"))
    if human:
        response.body = encode(_with_units(decode(response.body, "the answer")))
    if paths:
        response.body = filter_paths(response.body, paths)
    # YAML is a superset of JSON.
    yaml = "yaml" in (request.text("format") or request.accept)
    if yaml or request.flag("pretty"):
        with Reservation() as memory:
            reserve_for_answer(memory, 2 * indented_size(response.body), request)
            response.body = msgspec.json.format(response.body, indent=2) + b"\n"
        response.content_type = _YAML if yaml else JSON
    return response


def _with_units(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_units(item) for item in value]
    if not isinstance(value, dict):
        return value
    shown = {}
    for key, item in value.items():
        for ending, formatted in (("_in_bytes", format_bytes), ("_in_millis", format_millis)):
            if key.endswith(ending) and isinstance(item, int):
                shown[key.removesuffix(ending)] = formatted(item)
        shown[key] = _with_units(item)
    return shown
