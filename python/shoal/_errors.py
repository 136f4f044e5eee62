"""The exception tree. Each error has Elasticsearch's `type` and HTTP `status`.

Error
├── BadRequest           400
│   ├── IndexExists
│   └── IndexClosed
├── NotFound             404
│   ├── IndexNotFound
│   └── DocumentMissing
├── Conflict             409
├── Overloaded           429, a full disk included
├── Unavailable          503
│   ├── FolderLocked
│   ├── OutOfReach *
│   ├── NodeUnreachable *
│   ├── ShardUnavailable *
│   └── OutcomeUnknown   500, so that no client repeats it unasked
├── Damaged              500
├── UnsupportedFormat    500
└── BulkError            400, some documents were refused, and the others kept

Those marked * are not exported: users catch them as `Unavailable`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from msgspec import Struct

CANCELLED = "task_cancelled_exception"
TOO_LARGE_FOR_MEMORY = "circuit_breaking_exception"

SomeError = TypeVar("SomeError", bound="Error")

REPEATED_STATUSES = (429, 502, 503, 504)
"""Elasticsearch's clients send a request again on these, so only one that is safe to repeat may be
answered with them."""


class Error(Exception):
    """The base of all errors. `details` is what Elasticsearch puts beside type and reason."""

    type: str = "exception"
    status: int = 500

    def __init__(
        self, reason: str, *, type: str | None = None, status: int | None = None, **details: Any
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.details = details
        if type is not None:
            self.type = type
        if status is not None:
            self.status = status

    def __str__(self) -> str:
        return self.reason

    def to_json(self) -> dict[str, Any]:
        """The error as REST gives it: `type`, `reason` and the details."""
        return {"type": self.type, "reason": self.reason, **self.details}


class BadRequest(Error):
    """The request is wrong, and would fail again."""

    type = "illegal_argument_exception"
    status = 400


class IndexExists(BadRequest):
    type = "resource_already_exists_exception"


class IndexClosed(BadRequest):
    type = "index_closed_exception"


class NotFound(Error):
    type = "resource_not_found_exception"
    status = 404


class IndexNotFound(NotFound):
    type = "index_not_found_exception"


class DocumentMissing(NotFound):
    type = "document_missing_exception"


class Conflict(Error):
    """The document is not at the version that the write demands."""

    type = "version_conflict_engine_exception"
    status = 409


class Overloaded(Error):
    """A queue, the memory budget or the disk is full. Nothing was changed, so the request can be
    sent again. If its type is `circuit_breaking_exception`, it has to ask for less."""

    type = "es_rejected_execution_exception"
    status = 429


class Unavailable(Error):
    """What should answer is closed or out of reach."""

    type = "node_closed_exception"
    status = 503


class FolderLocked(Unavailable):
    """Another handle owns the data folder."""

    type = "lock_obtain_failed_exception"


class OutOfReach(Unavailable):
    """Contact was lost, but the request changed nothing or can safely be made again."""

    type = "node_not_connected_exception"


class NodeUnreachable(Unavailable):
    """A request to another node of the cluster was never delivered, or is safe to repeat."""

    type = "connect_transport_exception"


class ShardUnavailable(Unavailable):
    """No copy of a shard could take the request, which changed nothing."""

    type = "no_shard_available_action_exception"


class OutcomeUnknown(Unavailable):
    """A write failed on its way, and may have been applied in whole, in part or not at all."""

    type = "outcome_unknown_exception"
    status = 500


class Damaged(Error):
    """A file fails its checksum or makes no sense. The message names it."""

    type = "corrupt_index_exception"


class UnsupportedFormat(Error):
    """A file was written by a shoal too new or too old for this one. The message names it."""

    type = "index_format_too_new_exception"


class Refusal(Struct, frozen=True):
    """A document that `bulk` or `load` did not keep."""

    error: Error
    line: int
    """The document's line in the file, or its place among the documents, counted from 1."""
    file: str | None = None
    id: str | None = None
    document: str | None = None
    """The document's text, if it came so far as to have one."""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else f"document {self.line}"
        return f"{place}: {self.error}"


class BulkError(Error):
    """Some documents were refused, and all others kept. `refusals` lists the first thousand."""

    type = "bulk_exception"
    status = 400

    def __init__(
        self, reason: str, *, refusals: Sequence[Refusal] = (), loaded: int = 0, refused: int = 0
    ) -> None:
        super().__init__(reason)
        self.refusals = refusals
        self.loaded = loaded
        self.refused = refused


_BY_TYPE: dict[str, type[Error]] = {
    "index_format_too_old_exception": UnsupportedFormat,
    "translog_corrupted_exception": Damaged,
    **{
        kind.type: kind
        for kind in (
            IndexExists,
            IndexClosed,
            IndexNotFound,
            DocumentMissing,
            FolderLocked,
            OutOfReach,
            NodeUnreachable,
            ShardUnavailable,
            OutcomeUnknown,
            Damaged,
            UnsupportedFormat,
        )
    },
}
_BY_STATUS = {
    kind.status: kind for kind in (BadRequest, NotFound, Conflict, Overloaded, Unavailable)
}


def error_for(type: str, status: int, reason: str) -> Error:
    """An error of the class that fits. The Rust core raises its errors through this."""
    kind = _BY_TYPE.get(type) or _BY_STATUS.get(status, Error)
    return kind(reason, type=type, status=status)


def with_details(error: SomeError, /, **details: Any) -> SomeError:
    """Adds details, such as `index`, that the code which raised the error did not know."""
    error.details = details | error.details
    return error


def not_to_be_repeated(error: Error, effect: str) -> Error:
    """The error for a request that failed after it may have had an effect, which `effect` tells."""
    if error.status not in REPEATED_STATUSES:
        return error
    return OutcomeUnknown(f"{effect}: {error}", caused_by=error.to_json())


def with_root_cause(error: Error) -> dict[str, Any]:
    """The error as it appears under `error` in an answer."""
    described = error.to_json()
    cause = {key: value for key, value in described.items() if key != "root_cause"}
    return {"root_cause": [cause], **described}


def error_from_json(error: Mapping[str, Any], status: int) -> Error:
    """The inverse of `Error.to_json`."""
    made = error_for(error.get("type", Error.type), status, error.get("reason") or "")
    made.details = {k: v for k, v in error.items() if k not in ("type", "reason", "root_cause")}
    return made


def invalid_request(reason: str) -> BadRequest:
    """The error for a request that lacks a part, or whose parts contradict each other."""
    return BadRequest(reason, type="action_request_validation_exception")
