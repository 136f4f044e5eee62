"""CSV and TSV. A file is surveyed whole before any of it is loaded, and a stream by its head."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from shoal._core.readers import Converter, Survey
from shoal._errors import BadRequest
from shoal._readers import columns
from shoal._readers.chunks import Chunk, Chunks, as_refusals, unreadable
from shoal._readers.columns import DATE_ORDERS, DECIMALS, KINDS, Finding, Fit, Kind
from shoal._readers.layout import Layout
from shoal._readers.source import HEAD_BYTES, Source

Fields = Mapping[str, Mapping[str, Any]]
"""Mapped fields by their dotted names."""

_log = logging.getLogger("shoal.load")


class Table:
    def __init__(
        self,
        source: Source,
        layout: Layout,
        mapped: Fields,
        decimal: str | None,
        date_order: str | None,
    ) -> None:
        self._source, self._layout, self._mapped = source, layout, mapped
        self._native = (ord(layout.delimiter), layout.header, layout.rows_line)
        where = f"{source.name}:{layout.header_line}"
        if layout.has_title:
            _log.warning(f"{where}: this is taken as the header, and what is above as a title")
        self._names = columns.column_names(where, layout.header, mapped)
        self._findings = dict(zip(self._names, self._survey(), strict=True))
        self._decimals = self._settle_decimals(decimal)
        self.types = {
            name: columns.inferred_type(source.name, name, found, self._decimals.get(name, []))
            for name, found in self._findings.items()
            if name not in mapped
        }
        dates = {n: it.dates for n, it in self._findings.items() if self._kind(n) == "date"}
        orders = [DATE_ORDERS.index(date_order)] if date_order else range(len(DATE_ORDERS))
        self._orders = dict(
            zip(dates, columns.settled_ways([*dates.values()], orders), strict=True)
        )
        self._refuse_ambiguity()

    def field(self, name: str) -> str:
        """What the column that the user calls `name` is called in the documents."""
        alike = (it for it in self._names if columns.folded(it) == columns.folded(name))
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
            ways = self._orders.get(name, []) if kind == "date" else self._decimals.get(name, [0])
            plan.append((name, kind, ways, self._mapped.get(name, {}).get("format")))
        converter = Converter(self._native, plan)
        for block in self._rows(self._source.blocks()):
            (data, lines, refused), fault = converter.feed(block)
            if fault:
                raise unreadable(self._source.name, fault)
            yield Chunk(data, lines, as_refusals(refused))

    def _kind(self, name: str) -> Kind:
        mapped = self._mapped.get(name)
        return KINDS.get((mapped.get("type") if mapped else self.types.get(name)) or "", "text")

    def _rows(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Without the header. Half a chunk at a time, since rows grow as JSON."""
        skip, size = self._layout.rows_offset, HEAD_BYTES // 2
        for block in blocks:
            yield from (block[at : at + size] for at in range(skip, len(block), size))
            skip = max(0, skip - len(block))
        yield b""

    def _survey(self) -> list[Finding]:
        source, survey = self._source, Survey(self._native)
        blocks = self._rows(source.blocks() if source.path else [source.head()])
        if not source.path and len(source.head()) > HEAD_BYTES // 4:
            blocks = filter(None, blocks)  # Its last row may be cut short.
        for block in blocks:
            if fault := survey.feed(block):
                raise unreadable(source.name, fault)
        return [
            Finding(cells, booleans, Fit(*numbers), Fit(*dates), fractional, code_like)
            for cells, booleans, numbers, dates, fractional, code_like in survey.findings()
        ]

    def _settle_decimals(self, decimal: str | None) -> dict[str, list[int]]:
        def is_numeric(name: str, it: Finding) -> bool:
            if name in self._mapped:
                return KINDS.get(self._mapped[name].get("type", "")) in ("whole", "number")
            return it.numbers.cells == it.cells and not it.code_like

        fits = {name: it.numbers for name, it in self._findings.items() if is_numeric(name, it)}
        among = [DECIMALS.index(decimal)] if decimal else range(len(DECIMALS))
        settled = dict(zip(fits, columns.settled_ways([*fits.values()], among), strict=True))
        # Semicolons are the mark of a decimal comma. Elsewhere, 1.234 is what it is in JSON.
        if self._layout.delimiter != ";":
            for name, fit in fits.items():
                if len(settled[name]) > 1 and "," not in (fit.ambiguous or (0, ","))[1]:
                    settled[name] = [0]
        return settled

    def _refuse_ambiguity(self) -> None:
        for name, finding in self._findings.items():
            kind, decimals = self._kind(name), self._decimals.get(name, [])
            if kind in ("whole", "number") and len(decimals) > 1:
                example = finding.numbers.ambiguous
                remedy = "number; say what marks decimals with --decimal . or --decimal ,"
            elif len(self._orders.get(name, [])) > 1 and "format" not in self._mapped.get(name, {}):
                example = finding.dates.ambiguous
                choices = " or ".join(DATE_ORDERS[way] for way in self._orders[name])
                remedy = f"date; say which with --date-order {choices}"
            else:
                continue
            if example:
                raise BadRequest(
                    f"{self._source.name}:{example[0]}: {example[1]} in the column [{name}] "
                    f"can be more than one {remedy}"
                )
