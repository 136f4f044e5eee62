"""Choosing the reader for a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Literal, NamedTuple, Protocol, get_args

from shoal._errors import BadRequest
from shoal._readers.chunks import Chunks
from shoal._readers.columns import DATE_ORDERS, DECIMALS
from shoal._readers.json_lines import read_bulk, read_json, read_json_lines
from shoal._readers.layout import find_layout
from shoal._readers.parquet import Parquet
from shoal._readers.source import Source
from shoal._readers.tables import Fields, Table

Format = Literal["jsonl", "json", "bulk", "csv", "tsv", "parquet"]
FORMATS: tuple[Format, ...] = get_args(Format)

_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".xml")
# An object whose only member is an action's name, with no more in it than an action's options.
_ACTION = re.compile(
    rb'\s*\{\s*"(index|create|update|delete)"\s*:\s*\{\s*(\}|"(_index|_id|_type|routing|pipeline|'
    rb'version|if_seq_no|op_type|retry_on_conflict|require_alias)".*\})\s*\}[ \t\r]*(\n|$)'
)
_SPREAD = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]|\{[^\r\n]*\r\{)")
_OBJECT = re.compile(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_LINES = re.compile(rb'\s*($|\{|.*\s*\n\{")')  # The first line may be a bad one.


class TableOptions(NamedTuple):
    delimiter: str | None = None
    header_line: int | None = None
    decimal: str | None = None
    date_order: str | None = None

    def check(self) -> None:
        delimiter, header_line, decimal, date_order = self
        if delimiter is not None and not re.fullmatch(r"[\t\x01-\x08\x1c-!#-~]", delimiter):
            raise BadRequest(f"the delimiter is one ASCII character, not {delimiter!r}")
        if header_line is not None and header_line < 1:
            raise BadRequest("the header's line is counted from 1")
        _one_of("the decimal mark", decimal, DECIMALS)
        _one_of("the date order", date_order, DATE_ORDERS)


class Reader(Protocol):
    types: dict[str, str | None]
    """The mapping types that it proposes for fields that have none."""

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
    """By the file's name, and where that does not tell, by how it begins."""
    _one_of("the format", given, FORMATS)
    suffix = PurePath(source.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_SUFFIXES and not given:
        raise BadRequest(
            f"cannot read {source.name}: {suffix} files are not supported; "
            "give JSON Lines, JSON, CSV, TSV or Parquet"
        )
    head, named = source.head(), given or _BY_SUFFIX.get(suffix)
    if named == "parquet" or (not named and head.startswith(b"PAR1")):
        return "parquet"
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
    return "jsonl" if suffix in _JSON_SUFFIXES or _LINES.match(head) else "csv"


def open_reader(source: Source, format: Format, options: TableOptions, mapped: Fields) -> Reader:
    """It reads all of a table, and raises if that is ambiguous."""
    if format == "parquet":
        return Parquet(source)
    if format in ("csv", "tsv"):
        usual = "\t" if format == "tsv" else ","
        head = source.head()
        if layout := find_layout(source.name, head, options.delimiter, options.header_line, usual):
            return Table(source, layout, mapped, options.decimal, options.date_order)
        return _Json(source, _nothing)
    return _Json(source, {"jsonl": read_json_lines, "json": read_json, "bulk": read_bulk}[format])


def _nothing(source: Source) -> Chunks:
    yield from ()


def _one_of(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise BadRequest(f"{what} is {' or '.join(map(repr, choices))}, not {value!r}")
