"""Reading and changing the settings of the cluster as a whole."""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import invalid_request
from shoal._state import settings
from shoal._state.cluster_settings import REGISTRY
from shoal._state.cluster_state import Json


class _Changes(bodies.Body):
    persistent: Json = msgspec.field(default_factory=dict)
    transient: Json = msgspec.field(default_factory=dict)


def get(c: Coordinator, *, flat: bool = False, include_defaults: bool = False) -> Json:
    state = c.state
    parts = {"persistent": state.persistent_settings, "transient": state.transient_settings}
    if include_defaults:
        given = state.persistent_settings | state.transient_settings
        parts["defaults"] = {k: v for k, v in REGISTRY.defaults.items() if k not in given}
    return {name: settings.render(part, flat=flat) for name, part in parts.items()}


def put(c: Coordinator, body: Json | None, *, flat: bool = False) -> Json:
    given = bodies.parse(body, _Changes, "the cluster settings")
    persistent, transient = settings.flatten(given.persistent), settings.flatten(given.transient)
    if not persistent and not transient:
        raise invalid_request("give at least one setting, under persistent or transient")
    REGISTRY.validate(persistent)
    REGISTRY.validate(transient)
    c.update(
        lambda state: replace(
            state,
            persistent_settings=settings.applied(state.persistent_settings, persistent),
            transient_settings=settings.applied(state.transient_settings, transient),
        )
    )
    return {
        "acknowledged": True,
        "persistent": settings.render(settings.applied({}, persistent), flat=flat),
        "transient": settings.render(settings.applied({}, transient), flat=flat),
    }
