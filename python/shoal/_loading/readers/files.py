"""Choosing the reader for a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from importlib import import_module
from pathlib import PurePath
from typing import Literal, NamedTuple, Protocol, get_args

from shoal._errors import BadRequest
from shoal._loading.readers.chunks import Chunks
from shoal._loading.readers.columns import Fields
from shoal._loading.readers.json_lines import read_bulk, read_json, read_json_lines
from shoal._loading.readers.layout import find_layout
from shoal._loading.readers.source import Source
from shoal._loading.readers.tables import Table, TableOptions, one_of
from shoal._loading.readers.wrappers import WHOLE, refuse_wrapper

Format = Literal["jsonl", "json", "bulk", "csv", "tsv", "parquet"]
FORMATS: tuple[Format, ...] = get_args(Format)

_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet"}
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_UNREAD_SUFFIXES = {
    **dict.fromkeys(
        (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), "save the sheet as CSV in UTF-8"
    ),
    **dict.fromkeys(
        (".zip", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "unpack it first"
    ),
    **dict.fromkeys((".xml", ".avro", ".orc", ".feather", ".arrow"), "convert it to CSV"),
}
# An object whose only member is an action's name, with no more in it than an action's options.
_ACTION = re.compile(
    rb'\s*\{\s*"(index|create|update|delete)"\s*:\s*\{\s*(\}|"(_index|_id|_type|routing|pipeline|'
    rb'version|if_seq_no|op_type|retry_on_conflict|require_alias)".*\})\s*\}[ \t\r]*(\n|$)'
)
_SPREAD = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]|\{[^\r\n]*\r\{)")
_OBJECT = re.compile(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_PREFACED = re.compile(rb"(?:[^\n\[{]*+\n){1,20}?(\[\s*\{|\{[ \t]*\r?\n)")
_LINES = re.compile(rb'\s*($|\{|.*\s*\n\{")')  # The first line may be a bad one.


class JsonOptions(NamedTuple):
    records: str | None
    """The dotted path of the list of documents, within each object at the top of a file."""
    id_fields: Collection[str]
    is_lines: bool
    """The user has said that the files are JSON Lines."""


class Reader(Protocol):
    types: dict[str, str | None]
    """The mapping types that it proposes for its fields, with `None` where it has no proposal."""

    def field(self, name: str) -> str:
        """What the field that the user calls `name` is called in the documents."""

    def chunks(self, types: Mapping[str, str]) -> Chunks:
        """`types` are those that were chosen, all files considered."""


class _Json:
    def __init__(self, source: Source, read: Callable[[Source], Chunks]) -> None:
        self.types: dict[str, str | None] = {}
        self._source, self._read = source, read

    def field(self, name: str) -> str:
        return name

    def chunks(self, types: Mapping[str, str]) -> Chunks:
        return self._read(self._source)


def format_of(source: Source, given: Format | None) -> Format:
    """The format by the file's name or, where that does not tell, by how the file begins."""
    one_of("the format", given, FORMATS)
    suffix = _suffix(source)
    if not given and (remedy := _UNREAD_SUFFIXES.get(suffix)):
        raise BadRequest(
            f"cannot read {source.name}: {suffix} files are not supported; "
            f"{remedy}, or give JSON Lines, JSON or Parquet"
        )
    head, named = source.head(), given or _BY_SUFFIX.get(suffix)
    if named == "parquet" or (not named and head.startswith(b"PAR1")):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        raise BadRequest(
            f"cannot read {source.name}: it is a spreadsheet or a zip archive; "
            "save the sheet as CSV in UTF-8, or unpack it"
        )
    if b"\0" in head[:4]:
        raise source.undecodable()
    if named and not given and _OBJECT.match(head):
        raise BadRequest(
            f"{source.name} is named as a table, but begins as JSON; say which it is with --format"
        )
    if named:
        return named
    if _ACTION.match(head):
        return "bulk"
    if _SPREAD.match(head):
        return "json"
    if suffix == ".json" and _PREFACED.match(head):
        raise BadRequest(
            f"{source.name}:1: this is not JSON; remove what comes before the first bracket"
        )
    return "jsonl" if suffix in (".json", *_LINES_SUFFIXES) or _LINES.match(head) else "csv"


def open_reader(
    source: Source,
    format: Format,
    table: TableOptions,
    json: JsonOptions,
    mapped: Callable[[], Fields],
) -> Reader:
    """Opening a table reads all of it, and raises if the file is ambiguous."""
    if format == "parquet":
        try:
            import_module("pyarrow.parquet")
        except ImportError:
            raise BadRequest("reading Parquet needs: pip install 'shoal[parquet]'") from None
        from shoal._loading.readers.parquet import Parquet

        return Parquet(source, mapped())
    if format in ("csv", "tsv"):
        usual = "\t" if format == "tsv" else ","
        head = source.head()
        if layout := find_layout(source.name, head, table.delimiter, table.header_line, usual):
            return Table(source, layout, mapped(), table)
        return _Json(source, _nothing)
    if format == "bulk":
        return _Json(source, read_bulk)
    if json.records not in (None, WHOLE):
        return _Json(source, partial(read_json, records=json.records))
    if not (json.records or json.is_lines or _suffix(source) in _LINES_SUFFIXES):
        refuse_wrapper(source, json.id_fields, mapped)
    return _Json(source, read_json_lines if format == "jsonl" else read_json)


def _suffix(source: Source) -> str:
    return PurePath(source.name.lower().removesuffix(".gz")).suffix


def _nothing(source: Source) -> Chunks:
    yield from ()
