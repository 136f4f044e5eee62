"""Every setting that an index can have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shoal._cluster.settings import Changes, Registry, Setting, boolean, flatten, number, one_of
from shoal._cluster.state import Settings
from shoal._cluster.units import parse_bytes, parse_seconds
from shoal._errors import BadRequest, UnsupportedFormat

FORMATS = {"index.version.analysis": 1, "index.version.routing": 1}
"""Recorded when an index is made. A change to tokens or to routing gets a new number, and older
indices keep the behaviour of theirs, so that an upgrade never changes how old data is found."""

RECORDED = ("index.uuid", "index.provided_name", "index.version.*")
FINAL = ("index.number_of_shards", "index.number_of_routing_shards", "index.creation_date")
"""Fixed for good, even while the index is closed."""

_count = number(int, 0)
_positive = number(int, 1)


def _sync_interval(text: str) -> None:
    if parse_seconds(text) < 0.1:
        raise BadRequest(f"[{text}] is less than 100ms")


def _replica_range(text: str) -> None:
    if text != "false":
        least, _, most = text.partition("-")
        _count(least)
        if most != "all":
            number(int, int(least))(most)


def _active_shards(text: str) -> None:
    if text != "all":
        _count(text)


def _durability(text: str) -> None:
    one_of("request", "async")(text.lower())


_STATIC = {
    "number_of_shards": Setting("1", number(int, 1, 1024), dynamic=False),
    "number_of_routing_shards": Setting(None, _positive, dynamic=False),
    "creation_date": Setting(None, number(int, 0, 2**63 - 1), dynamic=False),
    "routing_partition_size": Setting("1", one_of("1"), dynamic=False),
    "mode": Setting("standard", one_of("standard"), dynamic=False),
    "soft_deletes.enabled": Setting("true", one_of("true"), dynamic=False),
    "codec": Setting("default", one_of("default", "best_compression"), dynamic=False),
    "analysis.*": Setting(None, dynamic=False, takes_list=True),
    "similarity.*": Setting(None, dynamic=False),
    "mapping.coerce": Setting("true", boolean, dynamic=False),
    "mapping.ignore_malformed": Setting("false", boolean, dynamic=False),
    "query_string.lenient": Setting("false", boolean, dynamic=False),
    "queries.cache.enabled": Setting("true", boolean, dynamic=False),
}

_DYNAMIC = {
    "number_of_replicas": Setting("1", number(int, 0, 1024)),
    "auto_expand_replicas": Setting("false", _replica_range),
    "write.wait_for_active_shards": Setting("1", _active_shards),
    "unassigned.node_left.delayed_timeout": Setting("1m", parse_seconds),
    "hidden": Setting("false", boolean),
    "default_pipeline": Setting("_none"),
    "final_pipeline": Setting("_none"),
    "refresh_interval": Setting("1s", parse_seconds),
    "shoal.before_fast_load": Setting(None),
    "gc_deletes": Setting("60s", parse_seconds),
    "translog.durability": Setting("REQUEST", _durability),
    "translog.sync_interval": Setting("5s", _sync_interval),
    "translog.flush_threshold_size": Setting("512mb", parse_bytes),
    "translog.flush_threshold_age": Setting("1m", parse_seconds),
    "merge.policy.segments_per_tier": Setting("10.0", number(float, 2)),
    "merge.policy.max_merge_at_once": Setting("10", number(int, 2)),
    "merge.policy.max_merged_segment": Setting("5gb", parse_bytes),
    "merge.policy.floor_segment": Setting("2mb", parse_bytes),
    "merge.policy.deletes_pct_allowed": Setting("20.0", number(float, 5, 50)),
    "merge.policy.expunge_deletes_allowed": Setting("10.0", number(float, 0, 100)),
    "mapping.total_fields.limit": Setting("1000", _count),
    "mapping.depth.limit": Setting("20", _positive),
    "mapping.nested_fields.limit": Setting("50", _count),
    "mapping.nested_objects.limit": Setting("10000", _count),
    "mapping.field_name_length.limit": Setting(None, number(int, 1, 2**63 - 1)),
    "query.default_field": Setting(["*"], takes_list=True),
    "max_result_window": Setting("10000", _positive),
    "max_inner_result_window": Setting("100", _positive),
    "max_rescore_window": Setting("10000", _positive),
    "max_docvalue_fields_search": Setting("100", _count),
    "max_script_fields": Setting("32", _count),
    "max_slices_per_scroll": Setting("1024", _positive),
    "max_terms_count": Setting("65536", _positive),
    "max_regex_length": Setting("1000", _positive),
    "max_ngram_diff": Setting("1", _count),
    "max_shingle_diff": Setting("3", _count),
    "analyze.max_token_count": Setting("10000", _positive),
    "highlight.max_analyzed_offset": Setting("1000000", _positive),
    **{
        f"blocks.{block}": Setting("false", boolean)
        for block in ("read", "write", "metadata", "read_only", "read_only_allow_delete")
    },
    **{
        f"search.slowlog.threshold.{phase}.{level}": Setting("-1", parse_seconds)
        for phase in ("query", "fetch")
        for level in ("warn", "info", "debug", "trace")
    },
}

_HINTS = {
    "priority": Setting(None, _count),
    "store.type": Setting(None, one_of("fs", "hybridfs", "mmapfs", "niofs"), dynamic=False),
    "store.preload": Setting(None, dynamic=False, takes_list=True),
    "load_fixed_bitset_filters_eagerly": Setting(None, boolean, dynamic=False),
    "requests.cache.enable": Setting(None, boolean),
    "search.idle.after": Setting(None, parse_seconds),
    "max_refresh_listeners": Setting(None, _count),
    "merge.scheduler.max_thread_count": Setting(None, _positive),
    "merge.scheduler.max_merge_count": Setting(None, _positive),
    "merge.scheduler.auto_throttle": Setting(None, boolean),
    "routing.allocation.include._tier_preference": Setting(None),
}
"""Checked and kept, but they tune machinery that shoal does not have, and change no result."""

REGISTRY = Registry(
    {f"index.{name}": setting for name, setting in (_STATIC | _DYNAMIC | _HINTS).items()},
    refused={
        **dict.fromkeys(RECORDED, "is recorded by shoal and cannot be set"),
        "index.sort.*": "is not supported: documents are kept in the order of writing",
        "index.lifecycle.*": "is not supported: call _rollover and delete old indices yourself",
    },
)


def parse(given: Mapping[str, Any]) -> Changes:
    """Validated flat settings, from any of the ways to write them."""
    changes = {
        name if name.startswith("index.") else f"index.{name}": value
        for name, value in flatten(given).items()
    }
    REGISTRY.validate(changes)
    return changes


def value(settings: Settings, name: str) -> str:
    return str(settings.get(name) or REGISTRY.defaults[name])


def with_replicas(settings: Settings, nodes: int) -> Settings:
    """Settles `number_of_replicas`, which `auto_expand_replicas` overrides."""
    replicas = int(value(settings, "index.number_of_replicas"))
    if (bounds := value(settings, "index.auto_expand_replicas")) != "false":
        least, _, most = bounds.partition("-")
        replicas = max(int(least), nodes - 1 if most == "all" else min(nodes - 1, int(most)))
    return settings | {"index.number_of_replicas": str(replicas)}


def check_formats(index: str, settings: Settings) -> None:
    for name, newest in FORMATS.items():
        if int(str(settings[name])) > newest:
            raise UnsupportedFormat(
                f"the index [{index}] has {name} {settings[name]}, "
                f"but this shoal knows up to {newest}: upgrade shoal"
            )
