"""The name that documents are loaded under, which may hold a date of theirs."""

from __future__ import annotations

import re
import time
from contextlib import closing

from shoal._core.readers import DatedName
from shoal._errors import BadRequest
from shoal._loading.readers.chunks import Chunk, Chunks, as_refusals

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

    def could_be(self, index: str) -> bool:
        """Whether a dated name may come to that of this index. `pattern` also matches others, such
        as `events-archive`."""
        date = self.example[len(self._before) : len(self.example) - len(self._after)]
        shape = "".join(
            r"\d+" if digits else r"[^\W\d_]+" if letters else re.escape(other)
            for digits, letters, other in re.findall(r"(\d+)|([^\W\d_]+)|(.)", date)
        )
        return bool(re.fullmatch(re.escape(self._before) + shape + re.escape(self._after), index))

    def split(self, chunks: Chunks, field: str, date_format: str | None) -> Chunks:
        """Gives each chunk one index. `field` and its format are as the mapping has them."""
        dated = self._dated(field, date_format)
        with closing(chunks):
            for chunk in chunks:
                split = dated.split(chunk.data, chunk.lines)
                if refusals := [*chunk.refusals, *as_refusals(split.refused)]:
                    yield Chunk(b"", 1, refusals)
                for index, documents in split.by_index.items():
                    yield Chunk(documents.data, documents.lines, dated_index=index)

    def _dated(self, field: str, date_format: str | None) -> DatedName:
        return DatedName(
            before=self._before,
            field=field,
            pattern=self._format,
            after=self._after,
            format=date_format,
        )
