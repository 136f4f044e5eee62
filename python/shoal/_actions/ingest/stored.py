"""Storing ingest pipelines, and trying them on sample documents."""

from __future__ import annotations

from typing import Any

from msgspec import field

from shoal._actions import bodies
from shoal._actions.ingest.document import METADATA, Document, Dropped, encoded
from shoal._actions.ingest.pipeline import Cycle, NoSuchPipeline, Pipeline
from shoal._coordinator.coordinator import Coordinator
from shoal._core import cancel
from shoal._core.memory import Reservation
from shoal._errors import BadRequest, Error, NotFound, Overloaded, with_root_cause
from shoal._state.cluster_state import ClusterState, Json
from shoal._state.patterns import matches, matches_any, split_list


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
    """With `if_version`, the pipeline replaces only that version. Unless the body gives a version,
    it then gets the next."""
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
    task = cancel.Cancellable(c.node.id, "cluster:admin/ingest/pipeline/simulate", "", id or "")
    with task, Reservation() as memory:
        docs = [_outcome(state, pipeline, sample, verbose, memory) for sample in request.docs]
    return {"docs": docs}


def _outcome(
    state: ClusterState, pipeline: Pipeline, sample: _Sample, verbose: bool, memory: Reservation
) -> Json | None:
    metadata = (sample.index, sample.id, sample.routing, sample.version, sample.version_type)
    named = dict(zip(METADATA, metadata, strict=True))
    document = Document(state, encoded(sample.source), named, memory)
    document.trace = [] if verbose else None
    outcome: Json | None
    try:
        pipeline.run(document)
        outcome = {"doc": document.shown()}
    except Dropped:
        outcome = None
    except Overloaded:
        raise
    except Error as error:
        cancel.check()
        outcome = {"error": with_root_cause(error)}
        document.hold(outcome)
        # As in Elasticsearch, a verbose simulation lays these faults on the pipeline as a whole.
        if verbose and isinstance(error, NoSuchPipeline):
            raise BadRequest(error.reason) from None
        if verbose and isinstance(error, Cycle):
            document.trace = [{"processor_type": "pipeline", "status": "error", **outcome}]
    return {"processor_results": document.trace} if verbose else outcome
