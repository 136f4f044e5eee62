"""`Index`: the documents behind one name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from shoal._actions.get import Get
from shoal._actions.source_filter import SourceFilter
from shoal._actions.update import Update
from shoal._actions.write import Write
from shoal._api.arguments import (
    Id,
    OpType,
    Refresh,
    Source,
    VersionType,
    as_id,
    as_lines,
    as_op_type,
    as_refresh,
    as_routing,
    as_whole,
    check_on_error,
)
from shoal._api.backend import Backend
from shoal._api.loading import Loading
from shoal._api.patience import patient
from shoal._api.results import BulkResult, Document, WriteResult
from shoal._api.searching import Searching
from shoal._errors import BadRequest, Refusal
from shoal._readers.objects import read_objects, to_json

if TYPE_CHECKING:
    from shoal._readers.files import Format
    from shoal._readers.source import File


class Index(Searching):
    """An index, an alias or a pattern. The name is looked up anew by each call, and a first write
    makes the index. Safe across threads.

    A write is on disk when it returns. `get` sees it at once, and a search after the next refresh:
    within a second, at once with `refresh=True`, or by the time that `refresh="wait_for"` returns.
    """

    def __init__(self, backend: Backend, name: str) -> None:
        self._backend = backend
        self.name = name

    def __repr__(self) -> str:
        return f"<shoal.Index {self.name!r}>"

    def put(
        self,
        document: Mapping[str, Any],
        id: Id | None = None,
        *,
        routing: Id | None = None,
        op_type: OpType = "index",
        if_seq_no: int | None = None,
        if_primary_term: int | None = None,
        version: int | None = None,
        version_type: VersionType = "internal",
        pipeline: str | None = None,
        refresh: Refresh = False,
    ) -> WriteResult:
        """Adds or replaces a document. Without an `id` it gets a new one.

        Raises `Conflict` if `op_type="create"` finds the id taken, or if the document is not at
        `if_seq_no` and `if_primary_term`, or is past an external `version`.
        """
        request = Write(
            self.name,
            as_op_type(op_type),
            None if id is None else as_id(id),
            to_json(document),
            as_routing(routing),
            as_whole(version, "version"),
            version_type,
            as_whole(if_seq_no, "if_seq_no"),
            as_whole(if_primary_term, "if_primary_term"),
            as_refresh(refresh),
            pipeline=pipeline,
        )
        return self._backend.write(request)

    def get(
        self,
        id: Id,
        *,
        routing: Id | None = None,
        source: Source = True,
        realtime: bool = True,
    ) -> Document | None:
        """The latest version of a document, or `None`. `source` narrows it to some fields."""
        request = Get(
            self.name,
            as_id(id),
            as_routing(routing),
            bool(realtime),
            source=None if source is True else SourceFilter.parse(source),
        )
        return self._backend.get(request)

    def update(
        self,
        id: Id,
        doc: Mapping[str, Any],
        *,
        upsert: Mapping[str, Any] | None = None,
        doc_as_upsert: bool = False,
        detect_noop: bool = True,
        retry_on_conflict: int = 0,
        routing: Id | None = None,
        if_seq_no: int | None = None,
        if_primary_term: int | None = None,
        refresh: Refresh = False,
    ) -> WriteResult:
        """Merges `doc` into the latest version of a document: objects key by key, and all else by
        replacing. A missing document raises `DocumentMissing`, unless an upsert supplies one."""
        body = {"doc": doc, "doc_as_upsert": doc_as_upsert, "detect_noop": detect_noop}
        request = Update(
            self.name,
            as_id(id),
            to_json(body if upsert is None else body | {"upsert": upsert}),
            routing=as_routing(routing),
            if_seq_no=as_whole(if_seq_no, "if_seq_no"),
            if_primary_term=as_whole(if_primary_term, "if_primary_term"),
            retry_on_conflict=as_whole(retry_on_conflict, "retry_on_conflict") or 0,
            refresh=as_refresh(refresh),
        )
        return self._backend.update(request)

    def delete(
        self,
        id: Id,
        *,
        routing: Id | None = None,
        if_seq_no: int | None = None,
        if_primary_term: int | None = None,
        version: int | None = None,
        version_type: VersionType = "internal",
        refresh: Refresh = False,
    ) -> WriteResult:
        """Deletes a document. The result is `not_found` if there was none."""
        request = Write(
            self.name,
            "delete",
            as_id(id),
            routing=as_routing(routing),
            version=as_whole(version, "version"),
            version_type=version_type,
            if_seq_no=as_whole(if_seq_no, "if_seq_no"),
            if_primary_term=as_whole(if_primary_term, "if_primary_term"),
            refresh=as_refresh(refresh),
        )
        return self._backend.write(request)

    def bulk(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        id_field: str | Sequence[str] | None = None,
        routing: Id | None = None,
        op_type: OpType = "index",
        pipeline: str | None = None,
        refresh: Refresh = False,
        on_error: Callable[[Refusal], object] | None = None,
    ) -> BulkResult:
        """Writes documents in order, holding a few megabytes of them at a time.

        Each takes its id from `id_field`, which stays in the source, or else gets a new one. Good
        documents are kept whatever becomes of the others. Those go to `on_error` one by one, or
        without it into a `BulkError` that is raised at the end.
        """
        if isinstance(documents, Mapping | str | bytes | os.PathLike):
            raise BadRequest("bulk takes an iterable of dicts; use put for one, or load for a file")
        check_on_error(on_error)
        visible = as_refresh(refresh) != "false"
        request = as_lines(self.name, id_field, routing, op_type, pipeline)
        loading = Loading(patient(self._backend), request, on_error)
        for chunk in read_objects(documents):
            loading.send(chunk)
        return loading.finish(refresh=visible, flush=False)

    def load(
        self,
        path: File | Iterable[File],
        *,
        id_field: str | Sequence[str] | None = None,
        mappings: Mapping[str, Any] | None = None,
        format: Format | None = None,
        encoding: str = "utf-8",
        delimiter: str | None = None,
        header_line: int | None = None,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        fast: bool = False,
        routing: Id | None = None,
        op_type: OpType = "index",
        pipeline: str | None = None,
        refresh: Refresh = True,
        rejects: str | os.PathLike[str] | None = None,
        on_error: Callable[[Refusal], object] | None = None,
        progress: bool = False,
    ) -> BulkResult:
        """Like `bulk`, for files of any size: JSON Lines, JSON, bulk actions, CSV, TSV or Parquet,
        gzipped or not. It flushes and refreshes at the end. The options are those of `shoal load`.

        `path` is a path or a binary file, or several. The name of the index may hold a date of
        each document, as `events-{at:%Y-%m}` does. With `rejects`, refusals are appended to that
        file instead of being raised.
        """
        from shoal._api.file_loading import load_files
        from shoal._readers.files import TableOptions

        check_on_error(on_error)
        return load_files(
            patient(self._backend),
            as_lines(self.name, id_field, routing, op_type, pipeline),
            path,
            format=format,
            encoding=encoding,
            table=TableOptions(
                delimiter, as_whole(header_line, "header_line"), decimal, date_order
            ),
            mappings=mappings,
            fast=fast,
            refresh=as_refresh(refresh) != "false",
            rejects=rejects,
            on_error=on_error,
            progress=progress,
        )

    def refresh(self) -> None:
        """Makes all writes so far visible to searches."""
        self._backend.refresh(self.name)

    def flush(self) -> None:
        """Commits all writes so far to segments, so that opening has no log to replay."""
        self._backend.flush(self.name)

    def force_merge(
        self, max_num_segments: int | None = None, *, only_expunge_deletes: bool = False
    ) -> None:
        """Merges each shard's segments, and returns when that is done."""
        segments = as_whole(max_num_segments, "max_num_segments")
        self._backend.force_merge(self.name, segments, bool(only_expunge_deletes))

    def shard_for(self, id: Id, routing: Id | None = None) -> int:
        """The number of the shard that holds, or would hold, this document."""
        return self._backend.shard_for(self.name, as_id(id), as_routing(routing))
