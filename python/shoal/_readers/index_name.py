"""The name that documents are loaded under, which may hold a date of theirs."""

from __future__ import annotations

import re
import time
from contextlib import closing

from shoal._core.readers import DatedName
from shoal._errors import BadRequest
from shoal._readers.chunks import Chunk, Chunks, as_refusals

_DATED = re.compile(r"([^{}]*)\{([^{}:]+):([^{}]*%[^{}]*)\}([^{}]*)")


class IndexName:
    def __init__(self, text: str) -> None:
        self.text = self.pattern = self.example = text
        """`pattern` matches every index that it may come to, and `example` is one of them."""
        self.field: str | None = None
        # Between angle brackets is date math, which is about the time of day and not the document.
        if text.startswith("<") or not {"{", "}"} & set(text):
            return
        if not (match := _DATED.fullmatch(text)):
            raise BadRequest(f"a name with a date is like events-{{at:%Y-%m}}, and [{text}] is not")
        self._before, self.field, self._format, self._after = match.groups()
        self.pattern = f"{self._before}*{self._after}"
        self.example = self._dated("", None).at(int(1000 * time.time()))

    def split(self, chunks: Chunks, field: str, date_format: str | None) -> Chunks:
        """Gives each chunk one index. `field` and its format are as the mapping has them."""
        dated = self._dated(field, date_format)
        with closing(chunks):
            for chunk in chunks:
                parts, refused = dated.split(chunk.data, chunk.lines)
                if refusals := [*chunk.refusals, *as_refusals(refused)]:
                    yield Chunk(b"", 1, refusals)
                for index, (data, lines, _) in parts:
                    yield Chunk(data, lines, dated_index=index)

    def _dated(self, field: str, date_format: str | None) -> DatedName:
        return DatedName(self._before, field, self._format, self._after, date_format)
