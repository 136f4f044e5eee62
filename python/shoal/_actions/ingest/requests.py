"""Which pipelines a write goes through, and what they make of it."""

from __future__ import annotations

from msgspec import Raw, Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions import bodies
from shoal._actions.composition import compose, layers_for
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
from shoal._actions.names import resolve_date_math
from shoal._actions.targets import write_index
from shoal._cluster import index_settings
from shoal._cluster.state import ClusterState
from shoal._errors import BadRequest

_NONE = "_none"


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


def process(state: ClusterState, given: Incoming, pipeline: str | None) -> Incoming | None:
    """Runs the named or else the default pipeline, then the final one of the index that the
    document is bound for by then. `None` if it is dropped, and `given` if no pipeline applies."""
    if not applies(state, given.index, pipeline):
        return given
    document = _document(state, given)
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

    return Incoming(
        bound_for,
        texts.get("_id"),
        texts.get("_routing"),
        encoded(document.source),
        number("_version"),
        texts.get("_version_type", given.version_type),
        number("_if_seq_no"),
        number("_if_primary_term"),
    )


def process_upsert(
    state: ClusterState, given: Incoming, pipeline: str | None, *, in_bulk: bool = False
) -> bytes:
    """The body of an update, with the document that it may create put through the pipelines.

    As in Elasticsearch, a `doc_as_upsert` in a bulk is processed even if it is only merged.
    """
    body = decoded(given.source, "the update")
    if not isinstance(body, dict):
        return given.source
    key = "doc" if body.get("doc_as_upsert") in (True, "true") else "upsert"
    if not isinstance(body.get(key), dict):
        return given.source
    done = process(state, replace(given, source=encoded(body[key])), pipeline)
    if done is None or (done.index, done.id, done.routing) != (
        given.index,
        given.id,
        given.routing,
    ):
        raise BadRequest("a pipeline may not drop or redirect the document of an update")
    if key == "doc" and not in_bulk:
        key, body["doc_as_upsert"] = "upsert", False
    return encoded(body | {key: Raw(done.source)})


def process_item(
    state: ClusterState, batch: _core.shard.Batch, position: int, index: str, pipeline: str | None
) -> tuple[str, bool] | None:
    """Changes an item in place. Gives the name it goes to and whether it has a routing, or `None`
    if it is dropped."""
    op, _, id, automatic, routing, body = batch.item(position)
    given = Incoming(index, None if automatic else id, routing, body)
    if op == "update":
        batch.replace(position, id, routing, process_upsert(state, given, pipeline, in_bulk=True))
    if op in ("update", "delete"):
        return index, routing is not None
    if (done := process(state, given, pipeline)) is None:
        batch.drop(position)
        return None
    if (done.version, done.if_seq_no, done.if_primary_term) != (None, None, None):
        raise BadRequest(
            "in a bulk, a pipeline cannot set _version or _if_seq_no; give it on the action line"
        )
    if done.id is None and not automatic:
        id = _core.shard.automatic_id()
    batch.replace(position, id if done.id is None else done.id, done.routing or None, done.source)
    return done.index, bool(done.routing)


def _document(state: ClusterState, given: Incoming) -> Document:
    source = decoded(given.source, "the document")
    if not isinstance(source, dict):
        raise BadRequest("a document is a JSON object", type="document_parsing_exception")
    version_type = None if given.version is None else given.version_type
    metadata = (given.index, given.id, given.routing, given.version, version_type)
    values = (*metadata, given.if_seq_no, given.if_primary_term)
    return Document(state, source, dict(zip(METADATA + CONDITIONS, values, strict=True)))


def _pipelines_of(state: ClusterState, name: str) -> tuple[str, str]:
    """The default and the final one. An index that is missing has those of its templates."""
    name = resolve_date_math(name)
    index = write_index(state, name) if name in state.aliases else state.indices.get(name)
    settings = index.settings if index else compose(layers_for(state, name)).settings
    return (
        index_settings.value(settings, "index.default_pipeline"),
        index_settings.value(settings, "index.final_pipeline"),
    )
