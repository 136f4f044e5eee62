"""Compiling a pipeline and running it: order, failures, and the processors that run others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, field

from shoal._actions import bodies
from shoal._actions.ingest import conversions, dates, fields, text
from shoal._actions.ingest.allowance import Exhausted
from shoal._actions.ingest.document import MISSING, Document, Dropped, Step
from shoal._actions.ingest.options import Options, Patterns
from shoal._core import cancel
from shoal._errors import BadRequest, Error, Overloaded, with_details, with_root_cause
from shoal._state.cluster_state import ClusterState, Json

_MAX_DEPTH = 100


class Cycle(BadRequest):
    type = "illegal_state_exception"


class NoSuchPipeline(BadRequest):
    type = "illegal_state_exception"


class _Definition(bodies.Body):
    processors: list[dict[str, Json]]
    on_failure: list[dict[str, Json]] | None = None
    description: str | None = None
    version: int | None = None
    deprecated: bool | None = None
    meta: Json | None = field(default=None, name="_meta")


class _Processor(Struct, frozen=True):
    labels: dict[str, str]
    """The processor's `processor_type`, and any `tag` and `description`."""
    step: Step
    ignore_failure: bool
    on_failure: Sequence[_Processor]


class Pipeline:
    """A list of processors, which are validated when the pipeline is made."""

    def __init__(self, id: str, body: Json | None) -> None:
        try:
            definition = bodies.parse(body, _Definition, f"the pipeline [{id}]")
        except BadRequest as error:
            raise BadRequest(error.reason, type="parse_exception") from None
        if definition.on_failure == []:
            raise BadRequest(f"[{id}] has an empty on_failure", type="parse_exception")
        self._id = id
        patterns = Patterns()
        self._processors = _compile_all(definition.processors, patterns)
        self._on_failure = _compile_all(definition.on_failure or [], patterns)

    @staticmethod
    def stored(state: ClusterState, id: str) -> Pipeline:
        pipeline: Pipeline | None = state.memo.get(("pipeline", id))
        if pipeline is None:
            if id not in state.pipelines:
                raise BadRequest(f"there is no pipeline [{id}]")
            pipeline = state.memo["pipeline", id] = Pipeline(id, state.pipelines[id])
        return pipeline

    def run(self, document: Document) -> None:
        if self._id in document.pipelines:
            path = " -> ".join([*document.pipelines, self._id])
            raise Cycle(f"a pipeline may not call itself, as in {path}")
        document.pipelines.append(self._id)
        document.ingest["pipeline"] = self._id
        try:
            for processor in self._processors:
                _run(processor, document)
        except Error as error:
            _recover(self._on_failure, document, error)
        finally:
            document.pipelines.pop()
            document.ingest.pop("pipeline", None)
            if document.pipelines:
                document.ingest["pipeline"] = document.pipelines[-1]


def _run(processor: _Processor, document: Document) -> None:
    """In a verbose simulation, each processor leaves an entry before those that it runs."""
    labels = processor.labels
    entry: Json = {**labels, "status": "success"}
    if document.trace is not None:
        document.hold(entry)
        document.trace.append(entry)
    calls_another = labels["processor_type"] == "pipeline"
    document.allowance.start_step()
    document.depth += 1
    try:
        if document.depth > _MAX_DEPTH:
            raise BadRequest(f"processors may be nested {_MAX_DEPTH} deep at most")
        processor.step(document)
    except Dropped:
        entry["status"] = "success" if calls_another else "dropped"
        raise
    except Error as error:
        if not _can_be_handled(error):
            raise
        own = "header" not in error.details
        origin = {"processor_tag": labels["tag"]} if "tag" in labels else {}
        origin |= {"processor_type": labels["processor_type"], "pipeline": document.pipelines[-1]}
        with_details(error, header=origin)
        if document.trace is not None:
            document.hold(with_root_cause(error))
        if not processor.ignore_failure:
            if own or not calls_another:
                entry.update(status="error", error=with_root_cause(error))
            _recover(processor.on_failure, document, error)
            return
        entry.update(status="error_ignored", ignored_error={"error": with_root_cause(error)})
    finally:
        document.depth -= 1
    if document.trace is not None and not calls_another:
        entry["doc"] = document.shown()


def _can_be_handled(error: Error) -> bool:
    """A lack of memory is not ignored or handled, or the load would decide what is indexed."""
    cancel.check()
    return not isinstance(error, Overloaded | Exhausted)


def _recover(handlers: Sequence[_Processor], document: Document, error: Error) -> None:
    if not handlers or not _can_be_handled(error):
        raise error
    origin = error.details.get("header", {})
    facts = {
        f"on_failure_{k}": origin.get(k) for k in ("processor_type", "processor_tag", "pipeline")
    }
    facts["on_failure_message"] = error.reason
    document.ingest |= facts
    try:
        for handler in handlers:
            _run(handler, document)
    finally:
        for name in facts:
            document.ingest.pop(name, None)


def _compile_all(listed: list[dict[str, Json]], patterns: Patterns) -> list[_Processor]:
    return [_compile(kind, given, patterns) for entry in listed for kind, given in entry.items()]


def _compile(kind: str, given: Json, patterns: Patterns) -> _Processor:
    options = Options(kind, given, patterns)
    if kind not in _PROCESSORS:
        raise BadRequest(
            f"the processor [{kind}] is not supported; shoal has {', '.join(sorted(_PROCESSORS))}",
            type="parse_exception",
            processor_type=kind,
        )
    if options.has("if"):
        raise options.error("if", "is a Painless script, and those are not supported")
    description = options.take("description", str, None)
    labels = {"processor_type": kind, "tag": options.tag, "description": description}
    ignore_failure = options.flag("ignore_failure")
    on_failure = options.take("on_failure", list[dict[str, Json]], None)
    if on_failure == []:
        raise options.error("on_failure", "cannot be empty")
    step = _PROCESSORS[kind](options)
    options.check_all_taken()
    given_labels = {name: label for name, label in labels.items() if label is not None}
    return _Processor(given_labels, step, ignore_failure, _compile_all(on_failure or [], patterns))


def _fail(options: Options) -> Step:
    message = options.template("message")

    def step(document: Document) -> None:
        raise Error(message(document), type="fail_processor_exception")

    return step


def _drop(options: Options) -> Step:
    def step(document: Document) -> None:
        raise Dropped

    return step


def _pipeline(options: Options) -> Step:
    name = options.template("name")
    ignore_missing = options.flag("ignore_missing_pipeline")

    def step(document: Document) -> None:
        id = name(document)
        if id in document.state.pipelines:
            Pipeline.stored(document.state, id).run(document)
        elif not ignore_missing:
            raise NoSuchPipeline(f"there is no pipeline [{id}] to call")

    return step


def _foreach(options: Options) -> Step:
    path = options.take("field", str)
    ignore_missing = options.flag("ignore_missing")
    inner = _compile_all([options.take("processor", dict[str, Json])], options.patterns)
    if len(inner) != 1:
        raise options.error("processor", "holds exactly one processor")

    def visit(document: Document, **item: Any) -> tuple[Any, Any]:
        outer = {name: document.ingest.pop(name, MISSING) for name in ("_key", "_value")}
        trace, document.trace = document.trace, None
        document.ingest |= item
        try:
            _run(inner[0], document)
        finally:
            key, value = (document.ingest.pop(name, None) for name in outer)
            document.ingest |= {name: held for name, held in outer.items() if held is not MISSING}
            document.trace = trace
        if value is not item["_value"] or key is not item.get("_key"):
            document.pending[-1].append((key, value))
        return key, value

    def visit_all(document: Document, values: list[Any] | Json) -> list[Any] | Json:
        if isinstance(values, list):
            return [visit(document, _value=value)[1] for value in list(values)]
        pairs = [visit(document, _key=key, _value=value) for key, value in list(values.items())]
        return {str(key): value for key, value in pairs if key}

    def step(document: Document) -> None:
        if ignore_missing and document.find(path) in (MISSING, None):
            return
        values = document.get(path)
        if not isinstance(values, list | dict):
            raise BadRequest(f"[foreach] cannot take [{path}]: it is neither a list nor an object")
        document.pending.append([])
        try:
            visited = visit_all(document, values)
        finally:
            document.pending.pop()
        document.place(path, visited)

    return step


_PROCESSORS: dict[str, Callable[[Options], Step]] = {
    "set": fields.set_,
    "append": fields.append,
    "rename": fields.rename,
    "remove": fields.remove,
    "lowercase": text.lowercase,
    "uppercase": text.uppercase,
    "trim": text.trim,
    "gsub": text.gsub,
    "split": text.split,
    "join": text.join,
    "convert": conversions.convert,
    "bytes": conversions.bytes_,
    "json": conversions.json_,
    "date": dates.date,
    "date_index_name": dates.date_index_name,
    "fail": _fail,
    "drop": _drop,
    "pipeline": _pipeline,
    "foreach": _foreach,
}
