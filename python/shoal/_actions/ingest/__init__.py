"""Ingest pipelines, which reshape a document before it is indexed."""

from shoal._actions.ingest.requests import (
    Incoming,
    applies,
    check_exists,
    process,
    process_item,
    process_upsert,
)

__all__ = ["Incoming", "applies", "check_exists", "process", "process_item", "process_upsert"]
