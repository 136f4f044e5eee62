"""Indices: their life, mappings, settings, upkeep and statistics."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from shoal._actions.admin import stats
from shoal._actions.indices import lifecycle, maintenance, mappings, settings
from shoal._actions.indices.analyze import analyze
from shoal._actions.resolve.expressions import IndicesOptions, find, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._core.cancel import Cancellable
from shoal._errors import invalid_request
from shoal._rest.messages import Request, Response
from shoal._rest.router import INDICES, MASTER, route
from shoal._state.cluster_state import ClusterState, Json
from shoal._state.patterns import matches_any, split_list

_ADMIN = f"{INDICES} {MASTER}"
_SHOWN = "flat_settings include_defaults"
DESCRIBING = f"{_ADMIN} {_SHOWN} features"
_STATISTICS = (
    "level forbid_closed_indices=true include_segment_file_sizes=false "
    "include_unloaded_segments=false"
)


def with_active_shards(c: Coordinator, r: Request) -> Callable[[Json, str], Json]:
    """Checks `wait_for_active_shards` now. The function corrects the answer about an index that
    has started with fewer copies than that."""
    wanted = r.text("wait_for_active_shards")
    count = None if wanted in ("all", "index-setting") else r.integer("wait_for_active_shards")

    def corrected(done: Json, expression: str) -> Json:
        if wanted != "all" and not count:
            return done

        def has_enough(state: ClusterState) -> bool:
            found = resolve(state, expression, IndicesOptions(True), closed="allow")
            shards = ((index, shard) for index in found for shard in index.shards)
            return all(
                len(shard.started) >= (count or 1 + index.replicas) for index, shard in shards
            )

        timeout = r.seconds("timeout")
        enough = c.await_state(has_enough, 30 if timeout is None else timeout)
        return done | {"shards_acknowledged": enough}

    return corrected


@route("PUT", "/{index}", params=f"{MASTER} wait_for_active_shards", body=True)
def create(c: Coordinator, r: Request) -> Json:
    wait = with_active_shards(c, r)
    done = lifecycle.create(c, r.index, r.json(), r.seconds("timeout"))
    return wait(done, done["index"])


@route("GET", "/{index}", params=DESCRIBING)
def get(c: Coordinator, r: Request) -> Json:
    return lifecycle.describe(
        c,
        r.index,
        r.indices_options(),
        flat=r.flag("flat_settings"),
        include_defaults=r.flag("include_defaults"),
        features=r.names("features"),
    )


@route("HEAD", "/{index}", params=f"{_ADMIN} {_SHOWN}")
def exists(c: Coordinator, r: Request) -> Response:
    resolve(c.state, r.index, r.indices_options(), closed="allow")
    return Response()


@route("DELETE", "/{index}", params=_ADMIN)
def delete(c: Coordinator, r: Request) -> Json:
    return lifecycle.delete(c, r.index, r.indices_options())


@route("POST", "/{index}/_open", params=f"{_ADMIN} wait_for_active_shards")
def open_(c: Coordinator, r: Request) -> Json:
    wait = with_active_shards(c, r)
    return wait(lifecycle.open_(c, r.index, r.indices_options()), r.index)


@route("POST", "/{index}/_close", params=f"{_ADMIN} wait_for_active_shards")
def close(c: Coordinator, r: Request) -> Json:
    wait = with_active_shards(c, r)
    return wait(lifecycle.close(c, r.index, r.indices_options()), r.index)


@route("PUT", "/{index}/_block/{block}", params=_ADMIN)
def add_block(c: Coordinator, r: Request) -> Json:
    return settings.add_block(c, r.index, r.parts["block"], r.indices_options())


@route("DELETE", "/{index}/_block/{block}", params=_ADMIN)
def remove_block(c: Coordinator, r: Request) -> Json:
    return settings.remove_block(c, r.index, r.parts["block"], r.indices_options())


@route("GET", "/_resolve/index/{index}", params=INDICES)
def resolve_(c: Coordinator, r: Request) -> Json:
    state = c.state
    found = find(state, r.index, r.indices_options(), closed="allow")
    named = {match.index.name: match.index for match in found if match.alias is None}
    return {
        "indices": [
            {
                "name": name,
                **({"aliases": sorted(index.aliases)} if index.aliases else {}),
                "attributes": ["closed" if index.closed else "open"] + ["hidden"] * index.hidden,
            }
            for name, index in sorted(named.items())
        ],
        "aliases": [
            {"name": alias, "indices": sorted(index.name for index in state.aliases[alias])}
            for alias in sorted(state.aliases)
            if matches_any(split_list(r.index), alias)
        ],
        "data_streams": [],
    }


@route("GET", "[/{index}]/_mapping", "/{index}/_mappings", params=f"{_ADMIN} include_guessed")
def get_mapping(c: Coordinator, r: Request) -> Json:
    return mappings.get(c, r.index, r.indices_options(), include_guessed=r.flag("include_guessed"))


@route("GET", "[/{index}]/_mapping/field/{fields}", params=f"{_ADMIN} include_defaults")
def get_field_mapping(c: Coordinator, r: Request) -> Json:
    defaults = r.flag("include_defaults")
    return mappings.get_field(
        c, r.index, r.parts["fields"], r.indices_options(), include_defaults=defaults
    )


@route(
    "PUT POST",
    "/{index}/_mapping",
    "/{index}/_mappings",
    params=f"{_ADMIN} write_index_only",
    body=True,
)
def put_mapping(c: Coordinator, r: Request) -> Json:
    return mappings.put(
        c, r.index, r.json(), r.indices_options(), write_index_only=r.flag("write_index_only")
    )


@route("GET", "/_settings[/{name}]", "/{index}/_settings[/{name}]", params=f"{_ADMIN} {_SHOWN}")
def get_settings(c: Coordinator, r: Request) -> Json:
    return settings.get(
        c,
        r.index,
        r.indices_options(),
        names=r.parts.get("name"),
        flat=r.flag("flat_settings"),
        include_defaults=r.flag("include_defaults"),
    )


@route(
    "PUT",
    "[/{index}]/_settings",
    params=f"{_ADMIN} flat_settings preserve_existing reopen",
    body=True,
)
def put_settings(c: Coordinator, r: Request) -> Json:
    return settings.put(
        c,
        r.index,
        r.json(),
        r.indices_options(),
        preserve_existing=r.flag("preserve_existing"),
        reopen=r.flag("reopen"),
    )


@route("POST GET", "[/{index}]/_refresh", params=INDICES)
def refresh(c: Coordinator, r: Request) -> Json:
    return maintenance.refresh(c, r.index, r.indices_options())


@route("POST GET", "[/{index}]/_flush", params=f"{INDICES} force wait_if_ongoing")
def flush(c: Coordinator, r: Request) -> Json:
    if r.flag("force") and not r.flag("wait_if_ongoing", True):
        raise invalid_request("a forced flush has to wait for one that is going on")
    return maintenance.flush(c, r.index, r.indices_options())


@route(
    "POST",
    "[/{index}]/_forcemerge",
    params=f"{INDICES} max_num_segments only_expunge_deletes flush wait_for_completion",
)
def force_merge(c: Coordinator, r: Request) -> Json:
    merge = partial(
        maintenance.force_merge,
        c,
        r.index,
        r.indices_options(),
        max_num_segments=r.integer("max_num_segments"),
        only_expunge_deletes=r.flag("only_expunge_deletes"),
    )
    wait = r.flag("wait_for_completion", True)
    return c.tasks.run("indices:admin/forcemerge", r.path, lambda task: merge, wait=wait)


@route("POST", "[/{index}]/_cache/clear", params=f"{INDICES} query request fielddata fields")
def clear_cache(c: Coordinator, r: Request) -> Json:
    """No result is cached, so this only counts the shards."""
    counted = stats.stats(c, r.index, r.indices_options(), metrics="docs", level="cluster")
    return {"_shards": counted["_shards"]}


@route("GET", "/_stats[/{metric}]", "/{index}/_stats[/{metric}]", params=f"{INDICES} {_STATISTICS}")
def stats_(c: Coordinator, r: Request) -> Json:
    level = r.text("level") or "indices"
    return stats.stats(c, r.index, r.indices_options(), metrics=r.parts.get("metric"), level=level)


@route("GET", "[/{index}]/_segments", params=INDICES)
def segments(c: Coordinator, r: Request) -> Json:
    return stats.segments(c, r.index, r.indices_options())


@route("GET POST", "[/{index}]/_analyze", body=True)
def analyze_(c: Coordinator, r: Request) -> Json | bytes:
    with Cancellable(c.node.id, "indices:admin/analyze", r.index, r.required_body()):
        return analyze(c, r.index or None, r.json())
