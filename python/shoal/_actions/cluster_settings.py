"""The settings of the cluster as a whole."""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.coordinator import Coordinator
from shoal._cluster import settings
from shoal._cluster.patterns import split_list
from shoal._cluster.settings import Registry, Setting, boolean, number, one_of
from shoal._cluster.state import ClusterState, Json
from shoal._cluster.units import parse_seconds
from shoal._errors import BadRequest, invalid_request


def _auto_create(text: str) -> None:
    if not all(pattern.lstrip("+-") for pattern in split_list(text) or [""]):
        raise BadRequest(f"[{text}] is not true, false or a list of patterns such as +logs-*,-*")


def _keep_alive(text: str) -> None:
    # Elsewhere -1 turns a limit off. Here it would refuse every scroll, and SQL's rows with them.
    if parse_seconds(text) <= 0:
        raise BadRequest(f"[{text}] is not a duration of more than 0")


REGISTRY = Registry(
    {
        "action.auto_create_index": Setting("true", _auto_create),
        "action.destructive_requires_name": Setting("true", boolean),
        "cluster.indices.close.enable": Setting("true", boolean),
        "cluster.max_shards_per_node": Setting("1000", number(int, 1)),
        "cluster.metadata.*": Setting(None),
        "search.max_buckets": Setting("65536", number(int, 0)),
        "search.max_keep_alive": Setting("24h", _keep_alive),
        "search.max_open_scroll_context": Setting("500", number(int, 0)),
        "cluster.routing.allocation.enable": Setting(
            "all", one_of("all", "primaries", "new_primaries", "none")
        ),
        "cluster.routing.allocation.exclude._id": Setting(None),
        "cluster.routing.allocation.exclude._name": Setting(None),
        "cluster.routing.rebalance.enable": Setting(
            "all", one_of("all", "primaries", "replicas", "none")
        ),
        # A hint: allocation does not look at free disk space.
        "cluster.routing.allocation.disk.threshold_enabled": Setting(None, boolean),
    },
    refused={},
)


class _Changes(bodies.Body):
    persistent: Json = msgspec.field(default_factory=dict)
    transient: Json = msgspec.field(default_factory=dict)


def value(state: ClusterState, name: str) -> str:
    found = state.transient_settings.get(name) or state.persistent_settings.get(name)
    return str(found or REGISTRY.defaults[name])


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
