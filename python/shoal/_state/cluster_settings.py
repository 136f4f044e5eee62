"""Every setting that the cluster as a whole can have."""

from __future__ import annotations

from shoal._core.settings import parse_seconds
from shoal._errors import BadRequest
from shoal._state.cluster_state import ClusterState
from shoal._state.patterns import split_list
from shoal._state.settings import Registry, Setting, boolean, number, one_of


def _auto_create(text: str) -> None:
    if not all(pattern.lstrip("+-") for pattern in split_list(text) or [""]):
        raise BadRequest(f"[{text}] is not true, false or a list of patterns such as +logs-*,-*")


def _keep_alive(text: str) -> None:
    # Elsewhere -1 turns a limit off. Here it would refuse every scroll, and SQL's rows with them.
    if parse_seconds(text) <= 0:
        raise BadRequest(f"[{text}] is not a duration of more than 0")


def _duration(text: str) -> None:
    parse_seconds(text)


REGISTRY = Registry(
    {
        "action.auto_create_index": Setting("true", _auto_create),
        "action.destructive_requires_name": Setting("true", boolean),
        "cluster.indices.close.enable": Setting("true", boolean),
        "cluster.max_shards_per_node": Setting("1000", number(int, 1)),
        "cluster.metadata.*": Setting(None),
        "search.default_search_timeout": Setting("-1", _duration),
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


def value(state: ClusterState, name: str) -> str:
    found = state.transient_settings.get(name) or state.persistent_settings.get(name)
    return str(found or REGISTRY.defaults[name])


def check_named(state: ClusterState, expression: str, verb: str) -> None:
    """Refuses a pattern in a request that deletes indices or takes them out of use."""
    items = split_list(expression)
    sweeping = not items or any("*" in item or item == "_all" for item in items)
    if sweeping and value(state, "action.destructive_requires_name") == "true":
        raise BadRequest(
            f"name each index to {verb}, or allow patterns by setting "
            "action.destructive_requires_name to false in the cluster settings"
        )
