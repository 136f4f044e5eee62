"""Search templates: storing them, and filling one in to make the body of a search."""

from __future__ import annotations

from typing import Any

import msgspec

from shoal import _mustache
from shoal._actions import bodies
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, NotFound, invalid_request
from shoal._state.cluster_state import ClusterState, Json

_MAX_BYTES = 65_535


class _Script(bodies.Body):
    lang: str
    source: str | Json
    options: dict[str, str] | None = None
    params: Json | None = None
    """An example, which is not kept."""


class _Stored(bodies.Body):
    script: _Script


class _Use(bodies.Body):
    id: str | None = None
    source: str | Json | None = None
    params: Json | None = None
    explain: bool = False
    profile: bool = False


def put(c: Coordinator, id: str, body: Json | None) -> Json:
    script = bodies.parse(body, _Stored, f"the script [{id}]").script
    if script.lang != "mustache":
        raise BadRequest(f"scripts in [{script.lang}] are not supported; only mustache is")
    source = _text(script.source)
    if len(source.encode()) > _MAX_BYTES:
        raise BadRequest(f"a stored template has at most {_MAX_BYTES:,} bytes")
    _mustache.parse(source)
    stored = {"lang": script.lang, "source": source}
    c.update(lambda state: state.with_entry("scripts", id, stored))
    return {"acknowledged": True}


def get(c: Coordinator, id: str) -> Json:
    script = c.state.scripts.get(id)
    return {"_id": id, "found": bool(script), **({"script": script} if script else {})}


def delete(c: Coordinator, id: str) -> Json:
    def change(state: ClusterState) -> ClusterState:
        _stored(state, id)
        return state.without_entries("scripts", id)

    c.update(change)
    return {"acknowledged": True}


def render(c: Coordinator, body: Any) -> Json:
    use = bodies.parse(body, _Use, "the search template")
    if (use.id is None) == (use.source is None):
        raise invalid_request("give either the id of a stored template or a source")
    source = _stored(c.state, use.id) if use.id is not None else _text(use.source or "")
    text = _mustache.render(source, use.params or {})
    try:
        search = msgspec.json.decode(text, type=Json)
    except (msgspec.DecodeError, RecursionError) as error:
        raise bodies.malformed("the filled-in template", str(error)) from None
    return search | {name: True for name in ("explain", "profile") if getattr(use, name)}


def _stored(state: ClusterState, id: str) -> str:
    if id not in state.scripts:
        raise NotFound(f"there is no stored template [{id}]")
    return str(state.scripts[id]["source"])


def _text(source: str | Json) -> str:
    return source if isinstance(source, str) else msgspec.json.encode(source).decode()
