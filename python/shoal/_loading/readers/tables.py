"""CSV and TSV. A file is surveyed whole before any of it is loaded, and a stream by its head."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from shoal._core.readers import Converter, Survey
from shoal._errors import BadRequest
from shoal._loading.readers import columns
from shoal._loading.readers.chunks import Chunk, Chunks, as_refusals, unreadable
from shoal._loading.readers.columns import DATE_ORDERS, DECIMALS, METADATA, NUMBERS, Fields
from shoal._loading.readers.layout import Layout
from shoal._loading.readers.source import HEAD_BYTES, Source
from shoal._records.readers import ColumnPlan, Finding, Kind, RowLayout

_POINT, _COMMA = range(len(DECIMALS))
_log = logging.getLogger("shoal.load")


class TableOptions(NamedTuple):
    delimiter: str | None = None
    header_line: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    base_year: int | None = None

    def check(self) -> None:
        delimiter, header_line, decimal, date_order, base_year = self
        if delimiter is not None and not re.fullmatch(r"[\t\x01-\x08\x1c-!#-~]", delimiter):
            raise BadRequest(f"the delimiter is one ASCII character, not {delimiter!r}")
        if header_line is not None and header_line < 1:
            raise BadRequest("the header's line is counted from 1")
        if base_year is not None and not 1000 <= base_year <= 9900:
            raise BadRequest(f"the base year has four digits, as 1930 has, and {base_year} has not")
        one_of("the decimal mark", decimal, DECIMALS)
        one_of("the date order", date_order, DATE_ORDERS)


class Table:
    def __init__(
        self, source: Source, layout: Layout, mapped: Fields, options: TableOptions
    ) -> None:
        self._source, self._layout, self._mapped, self._options = source, layout, mapped, options
        self._row_layout = RowLayout(ord(layout.delimiter), layout.header, layout.rows_line)
        where = f"{source.name}:{layout.header_line}"
        if layout.has_title:
            _log.warning(f"{where}: this is taken as the header, and what is above as a title")
        self._names = columns.column_names(where, layout.header, mapped)
        self._surveyed_whole = bool(source.path) or len(source.head()) <= HEAD_BYTES // 4
        findings, self._left_out = self._survey()
        self._findings = {
            name: finding
            for name, finding in zip(self._names, findings, strict=True)
            if name not in METADATA
        }
        self._decimals = self._settle_decimals()
        self.types = {name: self._inferred_type(name) for name in self._findings}
        dates = {n: found.dates for n, found in self._findings.items() if self._kind(n) == "date"}
        order = options.date_order
        orders = [DATE_ORDERS.index(order)] if order else range(len(DATE_ORDERS))
        self._orders = dict(
            zip(dates, columns.settled_notations([*dates.values()], orders), strict=True)
        )
        for name in self._findings:
            self._refuse_ambiguity(name)

    def field(self, name: str) -> str:
        """What the column that the user calls `name` is called in the documents."""
        alike = (column for column in self._names if columns.folded(column) == columns.folded(name))
        if not (found := name if name in self._names else next(alike, None)):
            names = ", ".join(self._names)
            raise BadRequest(f"{self._source.name} has no column [{name}]; it has {names}")
        return found

    def chunks(self, types: Mapping[str, str]) -> Chunks:
        """`types` are those that the unmapped columns have, all files considered."""
        self.types = {name: types.get(name) for name in self.types}
        plan = []
        for name in self._names:
            kind = self._kind(name)
            notations = self._orders.get(name, []) if kind == "date" else self._decimal_marks(name)
            plan.append(ColumnPlan(name, kind, notations, self._date_format(name)))
        converter = Converter(
            self._row_layout,
            plan,
            left_out=self._left_out,
            surveyed_whole=self._surveyed_whole,
            base_year=self._options.base_year,
        )
        for block in self._rows(self._source.blocks()):
            documents = converter.feed(block)
            if fault := documents.fault:
                raise unreadable(self._source.name, fault.line, fault.reason)
            yield Chunk(documents.data, documents.lines, as_refusals(documents.refused))

    def _kind(self, name: str) -> Kind:
        if name in self._mapped:
            return columns.kind_of(self._mapped[name])
        if kind := self.types.get(name):
            return columns.kind_of({"type": kind, "guessed": True})
        return "text" if name in METADATA else "unknown"

    def _is_declared(self, name: str) -> bool:
        return name in self._mapped and not self._mapped[name].get("guessed")

    def _date_format(self, name: str) -> str | None:
        """A guessed field takes ISO 8601, whatever its first value was like."""
        return self._mapped[name].get("format") if self._is_declared(name) else None

    def _inferred_type(self, name: str) -> str | None:
        if name in self._mapped:
            return None
        if self._holds_lists(name):
            return "text"
        finding, decimals = self._findings[name], self._decimals.get(name, [])
        return columns.inferred_type(self._source.name, name, finding, decimals)

    def _rows(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The bytes after the header, half a chunk at a time, since rows grow as JSON."""
        skip, size = self._layout.rows_offset, HEAD_BYTES // 2
        for block in blocks:
            yield from (block[at : at + size] for at in range(skip, len(block), size))
            skip = max(0, skip - len(block))
        yield b""

    def _survey(self) -> tuple[list[Finding], list[tuple[int, str]]]:
        """What each column holds, and the rows of totals or notes, each with its line."""
        source, survey = self._source, Survey(self._row_layout)
        blocks = self._rows(source.blocks() if source.path else [source.head()])
        if not self._surveyed_whole:
            blocks = filter(None, blocks)  # Its last row may be cut short.
        for block in blocks:
            if fault := survey.feed(block):
                raise unreadable(source.name, fault.line, fault.reason)
        left_out = survey.finish()
        return survey.findings(), left_out

    def _settle_decimals(self) -> dict[str, list[int]]:
        def is_numeric(name: str, found: Finding) -> bool:
            if name in self._mapped:
                return columns.kind_of(self._mapped[name]) in NUMBERS
            return found.numbers.cells == found.cells and not found.code_like

        fits = {n: found.numbers for n, found in self._findings.items() if is_numeric(n, found)}
        decimal = self._options.decimal
        among = [DECIMALS.index(decimal)] if decimal else range(len(DECIMALS))
        settled = dict(zip(fits, columns.settled_notations([*fits.values()], among), strict=True))
        # Semicolons are the mark of a decimal comma. Elsewhere, 1.234 is what it is in JSON.
        if self._layout.delimiter != ";":
            for name, fit in fits.items():
                if len(settled[name]) > 1 and fit.ambiguous and "," not in fit.ambiguous.cell:
                    settled[name] = [_POINT]
        return settled

    def _decimal_marks(self, name: str) -> list[int]:
        """No mark is given for a stream whose head has not shown what a comma means."""
        marks = self._decimals.get(name, [_POINT])
        is_open = len(marks) > 1 and self._layout.delimiter != ";" and not self._surveyed_whole
        return [] if is_open else marks

    def _may_hold_lists(self, name: str) -> bool:
        """Whether only cells such as `1,2` make the column one of fractions."""
        if name not in self._decimals or self._is_declared(name) or self._layout.delimiter == ";":
            return False
        numbers, list_like = self._findings[name].numbers, self._findings[name].list_like
        return (
            list_like is not None
            and numbers.by_notation[_COMMA] >= numbers.by_notation[_POINT]
            and not any(self._findings[other].shows_decimal_comma for other in self._decimals)
        )

    def _holds_lists(self, name: str) -> bool:
        """A decimal point, by the option or in another column, leaves no other reading."""
        if not self._may_hold_lists(name):
            return False
        if self._options.decimal:
            return self._options.decimal == "."
        fits = (self._findings[other].numbers for other in self._decimals)
        return any(fit.by_notation[_POINT] > fit.by_notation[_COMMA] for fit in fits)

    def _refuse_ambiguity(self, name: str) -> None:
        finding, kind, options = self._findings[name], self._kind(name), self._options
        doubts = []
        if kind in NUMBERS and self._may_hold_lists(name) and not options.decimal:
            remedy = "give --decimal , for a number or --decimal . for text"
            doubts.append((finding.list_like, f"a number or a list; {remedy}"))
        if kind in NUMBERS and len(self._decimals.get(name, [])) > 1:
            remedy = "say what marks decimals with --decimal . or --decimal ,"
            doubts.append((finding.numbers.ambiguous, f"more than one number; {remedy}"))
        if kind == "date" and not self._date_format(name):
            if len(self._orders[name]) > 1:
                choices = " or ".join(DATE_ORDERS[order] for order in self._orders[name])
                remedy = f"say which with --date-order {choices}"
                doubts.append((finding.dates.ambiguous, f"more than one date; {remedy}"))
            if options.base_year is None:
                remedy = "give the earliest year that two digits can mean, as in --base-year 1930"
                doubts.append((finding.doubtful_year, f"in more than one century; {remedy}"))
        for example, doubt in doubts:
            if example:
                line, cell = example
                raise BadRequest(
                    f"{self._source.name}:{line}: {cell} in the column [{name}] can be {doubt}"
                )


def one_of(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise BadRequest(f"{what} is {' or '.join(map(repr, choices))}, not {value!r}")
