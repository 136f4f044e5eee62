"""Loading files: all are looked into before any is loaded, so that a mistake costs nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import cache
from typing import Any, cast

from msgspec.structs import replace

from shoal._actions.documents.load import Lines
from shoal._backends.backend import Backend
from shoal._backends.results import BulkResult
from shoal._errors import BadRequest, BulkError, Refusal
from shoal._loading.destinations import Destinations
from shoal._loading.feeding import Loading, OnError
from shoal._loading.readers.chunks import read_ahead
from shoal._loading.readers.columns import common_type
from shoal._loading.readers.files import Format, JsonOptions, format_of, open_reader
from shoal._loading.readers.index_name import IndexName
from shoal._loading.readers.source import File, Source
from shoal._loading.readers.tables import TableOptions
from shoal._loading.rejects import Rejects


def load_files(
    backend: Backend,
    request: Lines,
    files: File | Iterable[File],
    *,
    format: Format | None,
    encoding: str,
    table: TableOptions,
    records: str | None,
    mappings: Mapping[str, Any] | None,
    fast: bool,
    refresh: bool,
    rejects: str | os.PathLike[str] | None,
    on_error: OnError | None,
    progress: bool,
) -> BulkResult:
    name, id_fields = IndexName(request.index), request.id_fields
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes | Mapping)
    each = files if several and not hasattr(files, "read") else [files]
    sources = [Source(file, encoding) for file in cast(Iterable[File], each)]
    formats = [format_of(source, format) for source in sources]
    _check_options(request, name, set(formats), table, encoding)
    _check_records(records, set(formats))
    json = JsonOptions(records, id_fields, format == "jsonl")

    with ExitStack() as stack:
        if rejects is not None:
            inputs = (source.path for source in sources if source.path)
            on_error = _both(stack.enter_context(Rejects(rejects, inputs)).add, on_error)
        loading = Loading(backend, request, on_error)
        destinations = stack.enter_context(Destinations(backend, name, mappings, fast))
        mapped = cache(destinations.mapped_fields)
        readers = [
            open_reader(source, kind, table, json, mapped)
            for source, kind in zip(sources, formats, strict=True)
        ]
        keys = [
            (tuple(map(reader.field, id_fields)), name.field and reader.field(name.field))
            for reader in readers
        ]
        columns = dict.fromkeys(column for reader in readers for column in reader.types)
        types = {
            column: common_type(reader.types.get(column) for reader in readers)
            for column in columns
        }
        destinations.add_columns(types)

        stack.push(lambda kind, failure, trace: _note_what_is_kept(failure, loading.loaded))
        advance, done = _progress(stack, sources) if progress else None, 0
        for source, reader, (ids, date) in zip(sources, readers, keys, strict=True):
            loading.request = replace(request, id_fields=ids)
            chunks = reader.chunks(destinations.types)
            if date:
                chunks = name.split(chunks, date, mapped().get(date, {}).get("format"))
            with closing(read_ahead(chunks)) as chunks:
                for chunk in chunks:
                    for index in chunk.bulk_indices or [chunk.dated_index or ""] * bool(chunk.data):
                        destinations.prepare(index or name.text)
                    loading.send(chunk, source.name)
                    if advance:
                        advance(done + source.position, loading.loaded)
            done += source.size or 0
        return loading.finish(refresh=refresh, flush=True)


def _check_options(
    request: Lines, name: IndexName, formats: set[Format], table: TableOptions, encoding: str
) -> None:
    table.check()
    given = [option for option, value in table._asdict().items() if value is not None]
    if given and formats.isdisjoint(("csv", "tsv")):
        raise BadRequest(f"--{given[0].replace('_', '-')} is for CSV and TSV, and no file is")
    if formats == {"parquet"} and encoding.lower() not in ("utf-8", "utf8"):
        raise BadRequest("--encoding is for text, and Parquet is always UTF-8")
    if "bulk" in formats and (request.id_fields or name.field or request.op != "index"):
        raise BadRequest(
            "the actions of a bulk file give the ids, the indices and the operations, "
            "so it takes no --id-field, --op-type or date in the index's name"
        )


def _check_records(records: str | None, formats: set[Format]) -> None:
    if records is None:
        return
    if not (isinstance(records, str) and records):
        raise BadRequest(f"--records is the dotted name of a list, not {records!r}")
    if formats.isdisjoint(("json", "jsonl")):
        raise BadRequest("--records is for JSON, and no file is")


def _note_what_is_kept(failure: BaseException | None, loaded: int) -> None:
    if failure and loaded and not isinstance(failure, BulkError):
        failure.add_note(f"Stopped. At least the first {loaded:,} of the documents will be kept.")


def _both(first: OnError, second: OnError | None) -> OnError:
    def tell(refusal: Refusal) -> None:
        first(refusal)
        if second:
            second(refusal)

    return tell


def _progress(stack: ExitStack, sources: list[Source]) -> Callable[[int, int], None]:
    from shoal._loading.progress import progress_bar

    sizes = [source.size for source in sources]
    return stack.enter_context(progress_bar(None if None in sizes else sum(filter(None, sizes))))
