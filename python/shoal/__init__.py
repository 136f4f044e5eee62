"""Elasticsearch as a pip install."""

from shoal._api.hits import Hit, Rankings, SearchResult
from shoal._core import VERSION as __version__
from shoal._errors import (
    BadRequest,
    BulkError,
    Conflict,
    Damaged,
    DocumentMissing,
    Error,
    FolderLocked,
    IndexClosed,
    IndexExists,
    IndexNotFound,
    NotFound,
    OutcomeUnknown,
    Overloaded,
    Refusal,
    Unavailable,
    UnsupportedFormat,
)

__all__ = [
    "BadRequest",
    "BulkError",
    "Conflict",
    "Damaged",
    "DocumentMissing",
    "Error",
    "FolderLocked",
    "Hit",
    "IndexClosed",
    "IndexExists",
    "IndexNotFound",
    "NotFound",
    "OutcomeUnknown",
    "Overloaded",
    "Rankings",
    "Refusal",
    "SearchResult",
    "Unavailable",
    "UnsupportedFormat",
    "__version__",
]
