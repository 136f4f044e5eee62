"""The settings of a bulk load, and the way back from them.

The earlier values are kept in a setting of the index itself, which changes in one step with the
others. So whoever comes next can restore them, on any machine, however the loader ended.
"""

from __future__ import annotations

from urllib.parse import quote

import msgspec

from shoal._backends.backend import Backend
from shoal._state.cluster_state import Json

EARLIER = "index.shoal.before_fast_load"
FAST = {
    "index.refresh_interval": "30s",
    "index.translog.durability": "async",
    "index.number_of_replicas": "0",
    "index.auto_expand_replicas": "false",
}


def path(index: str, rest: str) -> str:
    return f"/{quote(index, safe='')}/{rest}"


def apply(backend: Backend, expression: str) -> None:
    for index, settings in _settings(backend, expression).items():
        if EARLIER not in settings:  # Or else they are another loader's, and not the earlier ones.
            earlier = msgspec.json.encode({name: settings.get(name) for name in FAST}).decode()
            rarer = settings.get("index.refresh_interval") == "-1"
            fast = FAST | ({"index.refresh_interval": "-1"} if rarer else {})
            backend.request("PUT", path(index, "_settings"), None, fast | {EARLIER: earlier})


def restore(backend: Backend, expression: str) -> None:
    """Makes the writes durable in each index that has bulk-load settings, and undoes the
    settings."""
    for index, settings in _settings(backend, expression).items():
        if EARLIER in settings:
            earlier = msgspec.json.decode(settings[EARLIER])
            backend.flush(index)
            backend.request("PUT", path(index, "_settings"), None, earlier | {EARLIER: None})


def _settings(backend: Backend, expression: str) -> dict[str, Json]:
    options = {"flat_settings": True, "ignore_unavailable": True, "expand_wildcards": "open,hidden"}
    answer = backend.request("GET", path(expression, "_settings"), options, None)
    return {index: part["settings"] for index, part in answer.items()}
