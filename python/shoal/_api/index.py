"""`Index`: the documents behind one name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from shoal._actions.documents.get import Get
from shoal._actions.documents.source_filter import SourceFilter
from shoal._actions.documents.update import Update
from shoal._actions.documents.write import Write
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
from shoal._api.searching import Searching
from shoal._backends.backend import Backend
from shoal._backends.results import BulkResult, Document, WriteResult
from shoal._errors import BadRequest, Refusal
from shoal._loading.backoff import retrying
from shoal._loading.feeding import Loading
from shoal._loading.readers.objects import read_objects
from shoal._values.encoding import to_json

if TYPE_CHECKING:
    from shoal._loading.readers.files import Format
    from shoal._loading.readers.source import File


class Index(Searching):
    """An index, an alias or a pattern. The name is looked up anew by each call, and a first write
    makes the index. Safe across threads.

    A write is on disk when it returns. `get` sees it at once, and so do the searches of the same
    `Database`, unless the index sets `refresh_interval`. Other searches see it after the next
    refresh: within a second, at once with `refresh=True`, or when `refresh="wait_for"` returns.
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
        """Adds or replaces a document.

        Args:
            document: A dict of JSON values. Dates, decimals, UUIDs and NumPy values are converted.
            id: The document's id. An int or a UUID is stored as its text. Without one, the document
                gets a new id.
            routing: Chooses the shard in place of the id. Later calls for this document need it
                too.
            op_type: If the id is taken, `"index"` replaces the document and `"create"` refuses the
                new one.
            if_seq_no: Writes only if the document's last write had this sequence number.
            if_primary_term: The primary term of that write. It goes with `if_seq_no`.
            version: The caller's own version of the document, with an external `version_type`.
            version_type: `"external"` needs `version` to be above the stored one, and
                `"external_gte"` also lets it be equal. With `"internal"`, shoal counts versions
                itself.
            pipeline: The ingest pipeline to run, in place of the index's default.
            refresh: `True` makes the write visible to every search at once, and `"wait_for"` waits
                for the next refresh.

        Raises:
            Conflict: `op_type="create"` found the id taken, the document is not at `if_seq_no` and
                `if_primary_term`, or it is past an external `version`.

        Example:
            >>> db["books"].put({"title": "Solaris", "year": 1961}, id="4").result
            'created'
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
        """Returns the latest version of a document, or `None` if there is none.

        Args:
            id: The document's id. An int or a UUID is stored as its text.
            routing: The routing value that the document was written with, if it had one.
            source: What to return of each document: `True`, `False`, a field pattern, a list of
                them, or a dict of `includes` and `excludes`.
            realtime: `False` reads the document as of the last refresh.

        Example:
            >>> db["books"].get("1", source="year").source
            {'year': 1965}
        """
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
        """Merges some fields into the latest version of a document, in one atomic step.

        Args:
            id: The document's id. An int or a UUID is stored as its text.
            doc: The fields to change. Objects are merged key by key, and other values are replaced.
            upsert: The document to write if there is none.
            doc_as_upsert: Writes `doc` itself if there is no document.
            detect_noop: An update that changes nothing writes nothing, and has the result `noop`.
            retry_on_conflict: Accepted as in Elasticsearch, but never needed, since an update is
                atomic.
            routing: The routing value that the document was written with, if it had one.
            if_seq_no: Writes only if the document's last write had this sequence number.
            if_primary_term: The primary term of that write. It goes with `if_seq_no`.
            refresh: `True` makes the write visible to every search at once, and `"wait_for"` waits
                for the next refresh.

        Raises:
            DocumentMissing: There is no document, and no upsert.
            Conflict: The document is not at `if_seq_no` and `if_primary_term`.

        Example:
            >>> db["books"].update("1", {"stock": 3}).result
            'updated'
            >>> db["books"].update("9", {"stock": 3}, upsert={"stock": 0}).result
            'created'
        """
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
        """Deletes a document. The result is `not_found` if there was none.

        Args:
            id: The document's id. An int or a UUID is stored as its text.
            routing: The routing value that the document was written with, if it had one.
            if_seq_no: Writes only if the document's last write had this sequence number.
            if_primary_term: The primary term of that write. It goes with `if_seq_no`.
            version: The caller's own version of the document, with an external `version_type`.
            version_type: `"external"` needs `version` to be above the stored one, and
                `"external_gte"` also lets it be equal. With `"internal"`, shoal counts versions
                itself.
            refresh: `True` makes the write visible to every search at once, and `"wait_for"` waits
                for the next refresh.

        Raises:
            Conflict: The document is not at `if_seq_no` and `if_primary_term`, or is past an
                external `version`.

        Example:
            >>> db["books"].delete("1").result
            'deleted'
        """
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
        """Writes many documents in order, holding a few megabytes of them at a time.

        Good documents are kept whatever becomes of the others.

        Args:
            documents: Any iterable of dicts, such as a generator.
            id_field: The field, or list of fields, that makes each id. It stays in the source.
                Without it a document has its own `_id`, or else gets a new one.
            routing: One routing value for all the documents.
            op_type: If the id is taken, `"index"` replaces the document and `"create"` refuses the
                new one.
            pipeline: The ingest pipeline to run, in place of the index's default.
            refresh: Makes the documents visible to every search at the end.
            on_error: Called with a `Refusal` for each document that is not kept. Without it, a
                `BulkError` is raised at the end.

        Raises:
            BulkError: Some documents were refused, and there is no `on_error`.

        Example:
            >>> db["shop"].bulk(({"sku": n, "price": 2 * n} for n in range(100)), id_field="sku")
            BulkResult(loaded=100, refused=0)
        """
        if isinstance(documents, Mapping | str | bytes | os.PathLike):
            raise BadRequest("bulk takes an iterable of dicts; use put for one, or load for a file")
        check_on_error(on_error)
        visible = as_refresh(refresh) != "false"
        request = as_lines(self.name, id_field, routing, op_type, pipeline)
        loading = Loading(retrying(self._backend), request, on_error)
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
        records: str | None = None,
        delimiter: str | None = None,
        header_line: int | None = None,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        base_year: int | None = None,
        fast: bool = False,
        routing: Id | None = None,
        op_type: OpType = "index",
        pipeline: str | None = None,
        refresh: Refresh = True,
        rejects: str | os.PathLike[str] | None = None,
        on_error: Callable[[Refusal], object] | None = None,
        progress: bool = False,
    ) -> BulkResult:
        """Loads files of any size, gzipped or not, and flushes at the end.

        Good documents are kept whatever becomes of the others. The name of the index may hold a
        date of each document, as `events-{at:%Y-%m}` does.

        Args:
            path: A path or a binary file, or a list of them.
            id_field: The field, or list of fields, that makes each id. It stays in the source.
                Without it a document has its own `_id`, or else gets a new one.
            mappings: The mappings, or a dict of `mappings`, `settings` and `aliases`, for each
                index that is loaded. An index that exists must be able to take them.
            format: `"jsonl"`, `"json"`, `"bulk"`, `"csv"`, `"tsv"` or `"parquet"`, where the name
                and the start of the file do not tell.
            encoding: The name of any Python codec. It is never guessed.
            records: For JSON, the dotted path of the list that holds the documents, or `"."` to
                load each object itself.
            delimiter: For CSV, the character between cells.
            header_line: For CSV, the line that names the columns, counted from 1.
            decimal: For CSV, the decimal mark.
            date_order: For CSV, the order of day, month and year in a date such as `03/04/2025`.
            base_year: For CSV, the earliest year that two digits can mean.
            fast: Until the end, refreshes rarely, syncs the translog lazily and keeps no replicas.
            routing: One routing value for all the documents.
            op_type: If the id is taken, `"index"` replaces the document and `"create"` refuses the
                new one.
            pipeline: The ingest pipeline to run, in place of the index's default.
            refresh: Makes the documents visible to every search at the end.
            rejects: A file to append refused documents to, each with its place and reason.
            on_error: Called with a `Refusal` for each document that is not kept.
            progress: Shows a progress bar.

        Raises:
            BulkError: Some documents were refused, and there is neither `rejects` nor `on_error`.

        Example:
            >>> import io
            >>> db["shop"].load(io.BytesIO(b"sku,price\\nA1,9.5\\n"), format="csv", id_field="sku")
            BulkResult(loaded=1, refused=0)
        """
        from shoal._loading.file_loading import load_files
        from shoal._loading.readers.tables import TableOptions

        check_on_error(on_error)
        return load_files(
            retrying(self._backend),
            as_lines(self.name, id_field, routing, op_type, pipeline),
            path,
            format=format,
            encoding=encoding,
            table=TableOptions(
                delimiter,
                as_whole(header_line, "header_line"),
                decimal,
                date_order,
                as_whole(base_year, "base_year"),
            ),
            records=records,
            mappings=mappings,
            fast=fast,
            refresh=as_refresh(refresh) != "false",
            rejects=rejects,
            on_error=on_error,
            progress=progress,
        )

    def refresh(self) -> None:
        """Makes all writes so far visible to every search, whoever makes it.

        Example:
            >>> db["books"].refresh()
        """
        self._backend.refresh(self.name)

    def flush(self) -> None:
        """Commits all writes so far to segments, so that opening has no log to replay.

        Example:
            >>> db["books"].flush()
        """
        self._backend.flush(self.name)

    def force_merge(
        self, max_num_segments: int | None = None, *, only_expunge_deletes: bool = False
    ) -> None:
        """Merges each shard's segments, and returns when that is done.

        Args:
            max_num_segments: How many segments a shard may be left with. Without it, only the
                merges that are due are made.
            only_expunge_deletes: Rewrites only the segments that have many deleted documents.

        Example:
            >>> db["books"].force_merge(1)
        """
        segments = as_whole(max_num_segments, "max_num_segments")
        self._backend.force_merge(self.name, segments, bool(only_expunge_deletes))

    def shard_for(self, id: Id, routing: Id | None = None) -> int:
        """Returns the number of the shard that holds, or would hold, a document.

        Args:
            id: The document's id. An int or a UUID is stored as its text.
            routing: The routing value that the document was written with, if it had one.

        Example:
            >>> db["books"].shard_for("1")
            0
        """
        return self._backend.shard_for(self.name, as_id(id), as_routing(routing))
