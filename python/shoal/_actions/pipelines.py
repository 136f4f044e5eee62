"""Storing ingest pipelines, and trying them on sample documents."""

from __future__ import annotations

from typing import Any

from msgspec import field

from shoal._actions import bodies
from shoal._actions.coordinator import Coordinator
from shoal._actions.ingest.document import METADATA, Document, Dropped, copied
from shoal._actions.ingest.pipeline import Cycle, NoSuchPipeline, Pipeline
from shoal._cluster.patterns import matches, matches_any, split_list
from shoal._cluster.state import ClusterState, Json
from shoal._errors import BadRequest, Error, NotFound, with_root_cause


class _Sample(bodies.Body):
    source: Json = field(name="_source")
    index: str = field(default="_index", name="_index")
    id: str | int = field(default="_id", name="_id")
    routing: str | int | None = field(default=None, name="_routing")
    version: int | None = field(default=None, name="_version")
    version_type: str | None = field(default=None, name="_version_type")
    type: Any = field(default=None, name="_type")


class _Simulation(bodies.Body):
    docs: list[_Sample]
    pipeline: Json | None = None


def put(c: Coordinator, id: str, body: Json | None, if_version: int | None = None) -> Json:
    """With `if_version`, only over that version. The new one is then the next, unless given."""
    Pipeline(id, body)
    definition = body or {}
    if if_version is not None:
        if definition.get("version") == if_version:
            raise BadRequest(f"the new version of [{id}] must differ from if_version")
        definition = {"version": if_version + 1} | definition

    def change(state: ClusterState) -> ClusterState:
        present = state.pipelines.get(id)
        if if_version is not None and (present or {}).get("version") != if_version:
            raise BadRequest(f"there is no pipeline [{id}] at version {if_version}")
        return state if present == definition else state.with_entry("pipelines", id, definition)

    c.update(change)
    return {"acknowledged": True}


def get(c: Coordinator, ids: str | None = None, summary: bool = False) -> Json:
    patterns = split_list(ids or "*")
    stored = c.state.pipelines.items()
    return {id: {} if summary else body for id, body in stored if matches_any(patterns, id)}


def delete(c: Coordinator, id: str) -> Json:
    def change(state: ClusterState) -> ClusterState:
        doomed = [name for name in state.pipelines if matches(id, name)]
        if not doomed and id != "*":
            raise NotFound(f"there is no pipeline [{id}]")
        for index in state.indices.values():
            for setting in ("index.default_pipeline", "index.final_pipeline"):
                if (used := index.settings.get(setting)) in doomed:
                    raise BadRequest(
                        f"[{used}] is the {setting} of [{index.name}]; unset that first"
                    )
        return state.without_entries("pipelines", *doomed) if doomed else state

    c.update(change)
    return {"acknowledged": True}


def simulate(c: Coordinator, id: str | None, body: Json | None, verbose: bool = False) -> Json:
    request = bodies.parse(body, _Simulation, "the simulation")
    if not request.docs:
        raise BadRequest("give at least one document under docs")
    if id is None and request.pipeline is None:
        raise BadRequest(
            "name a pipeline, or give one under [pipeline]",
            type="parse_exception",
            property_name="pipeline",
        )
    state = c.state
    pipeline = (
        Pipeline.stored(state, id) if id else Pipeline("_simulate_pipeline", request.pipeline)
    )
    return {"docs": [_outcome(state, pipeline, sample, verbose) for sample in request.docs]}


def _outcome(
    state: ClusterState, pipeline: Pipeline, sample: _Sample, verbose: bool
) -> Json | None:
    metadata = (sample.index, sample.id, sample.routing, sample.version, sample.version_type)
    document = Document(state, copied(sample.source), dict(zip(METADATA, metadata, strict=True)))
    document.trace = [] if verbose else None
    outcome: Json | None
    try:
        pipeline.run(document)
        outcome = {"doc": document.to_json()}
    except Dropped:
        outcome = None
    except Error as error:
        outcome = {"error": with_root_cause(error)}
        # As in Elasticsearch, a verbose simulation lays these faults on the pipeline as a whole.
        if verbose and isinstance(error, NoSuchPipeline):
            raise BadRequest(error.reason) from None
        if verbose and isinstance(error, Cycle):
            document.trace = [{"processor_type": "pipeline", "status": "error", **outcome}]
    return {"processor_results": document.trace} if verbose else outcome
