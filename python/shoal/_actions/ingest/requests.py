"""Which pipelines a write goes through, and what they make of it."""

from __future__ import annotations

from msgspec import Raw, Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions import bodies
from shoal._actions.indices.composition import definition_for
from shoal._actions.ingest.document import (
    CONDITIONS,
    METADATA,
    Document,
    Dropped,
    as_text,
    decoded,
    encoded,
)
from shoal._actions.ingest.pipeline import Pipeline
from shoal._actions.resolve.names import resolve_date_math
from shoal._actions.resolve.targets import write_index
from shoal._core.memory import Reservation
from shoal._errors import BadRequest, Error, Overloaded
from shoal._state import index_settings
from shoal._state.cluster_state import ClusterState

_NONE = "_none"
_COPIES_OF_METADATA = 4
"""An id or an index name is kept in the batch, and repeated in the answer and in any error."""


class Incoming(Struct, frozen=True):
    index: str
    id: str | None
    routing: str | None
    source: bytes
    version: int | None = None
    version_type: str = "internal"
    if_seq_no: int | None = None
    if_primary_term: int | None = None


def check_exists(state: ClusterState, pipeline: str) -> None:
    if pipeline != _NONE:
        Pipeline.stored(state, pipeline)


def applies(state: ClusterState, index: str, pipeline: str | None) -> bool:
    default, final = _pipelines_of(state, index)
    return (pipeline or default, final) != (_NONE, _NONE)


def process(
    state: ClusterState, given: Incoming, pipeline: str | None, memory: Reservation | None = None
) -> Incoming | None:
    """Runs the named or else the default pipeline, then the final one of the index that the
    document is bound for by then. `None` if it is dropped, and `given` if no pipeline applies.

    What the document has grown by, or else its error, stays charged to `memory`.
    """
    if not applies(state, given.index, pipeline):
        return given
    document = _document(state, given, memory or Reservation())
    try:
        return _processed(document, given, pipeline)
    except Error as error:
        if not isinstance(error, Overloaded):
            document.hold(error.to_json())
        raise


def _processed(document: Document, given: Incoming, pipeline: str | None) -> Incoming | None:
    state = document.state
    try:
        if (first := pipeline or _pipelines_of(state, given.index)[0]) != _NONE:
            Pipeline.stored(state, first).run(document)
        bound_for = as_text(document.get("_index"))
        if (final := _pipelines_of(state, bound_for)[1]) != _NONE:
            Pipeline.stored(state, final).run(document)
            if document.get("_index") != bound_for:
                reason = f"the final pipeline [{final}] may not send a document to another index"
                raise BadRequest(reason, type="illegal_state_exception")
    except Dropped:
        return None
    texts = {name: as_text(value) for name, value in document.metadata.items() if value is not None}

    def number(name: str) -> int | None:
        return bodies.parse(texts[name], int, name) if name in texts else None

    source = encoded(document.source)
    names = _COPIES_OF_METADATA * sum(map(len, texts.values()))
    document.results.add(names + max(0, len(source) - len(given.source)))
    return Incoming(
        bound_for,
        texts.get("_id"),
        texts.get("_routing"),
        source,
        number("_version"),
        texts.get("_version_type", given.version_type),
        number("_if_seq_no"),
        number("_if_primary_term"),
    )


def process_upsert(
    state: ClusterState,
    given: Incoming,
    pipeline: str | None,
    bulk_memory: Reservation | None = None,
) -> bytes:
    """The body of an update, with the document that it may create put through the pipelines.

    `bulk_memory` is given in a bulk. There, as in Elasticsearch, a `doc_as_upsert` is processed
    even if it is only merged.
    """
    body = decoded(given.source, "the update")
    if not isinstance(body, dict):
        return given.source
    key = "doc" if body.get("doc_as_upsert") in (True, "true") else "upsert"
    if not isinstance(body.get(key), dict):
        return given.source
    done = process(state, replace(given, source=encoded(body[key])), pipeline, bulk_memory)
    if done is None or (done.index, done.id, done.routing) != (
        given.index,
        given.id,
        given.routing,
    ):
        raise BadRequest("a pipeline may not drop or redirect the document of an update")
    if key == "doc" and bulk_memory is None:
        key, body["doc_as_upsert"] = "upsert", False
    return encoded(body | {key: Raw(done.source)})


def process_item(
    state: ClusterState,
    batch: _core.shard.Batch,
    position: int,
    index: str,
    pipeline: str | None,
    memory: Reservation,
) -> tuple[str, bool] | None:
    """Changes an item in place. Gives the name it goes to and whether it has a routing, or `None`
    if it is dropped."""
    item = batch.item(position)
    id, routing = item.id, item.routing
    given = Incoming(index, None if item.automatic_id else id, routing, item.body)
    if item.op == "update":
        batch.replace(position, id, routing, process_upsert(state, given, pipeline, memory))
    if item.op in ("update", "delete"):
        return index, routing is not None
    if (done := process(state, given, pipeline, memory)) is None:
        batch.drop(position)
        return None
    if (done.version, done.if_seq_no, done.if_primary_term) != (None, None, None):
        raise BadRequest(
            "in a bulk, a pipeline cannot set _version or _if_seq_no; give it on the action line"
        )
    if done.id is None and not item.automatic_id:
        id = _core.shard.automatic_id()
    batch.replace(position, id if done.id is None else done.id, done.routing or None, done.source)
    return done.index, bool(done.routing)


def _document(state: ClusterState, given: Incoming, memory: Reservation) -> Document:
    version_type = None if given.version is None else given.version_type
    metadata = (given.index, given.id, given.routing, given.version, version_type)
    values = (*metadata, given.if_seq_no, given.if_primary_term)
    named = dict(zip(METADATA + CONDITIONS, values, strict=True))
    return Document(state, given.source, named, memory)


def _pipelines_of(state: ClusterState, name: str) -> tuple[str, str]:
    """The default and the final one. An index that is missing has those of its templates."""
    name = resolve_date_math(name)
    index = write_index(state, name) if name in state.aliases else state.indices.get(name)
    settings = index.settings if index else definition_for(state, name, {}).settings
    return (
        index_settings.value(settings, "index.default_pipeline"),
        index_settings.value(settings, "index.final_pipeline"),
    )
