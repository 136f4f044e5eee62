"""Feeding a reader's chunks to an index, for `bulk`, `load` and `consume`."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec.structs import replace

from shoal._actions.documents.load import Lines
from shoal._backends.backend import Backend
from shoal._backends.results import BulkResult
from shoal._errors import BadRequest, BulkError, Refusal, error_from_json
from shoal._loading.readers.chunks import Chunk

OnError = Callable[[Refusal], object]

_REFUSALS_KEPT = 1000
_REFUSALS_SHOWN = 5
_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')


class Loading:
    """A load of any number of inputs. Each chunk is acknowledged before the next is sent."""

    def __init__(self, backend: Backend, request: Lines, on_error: OnError | None) -> None:
        self.loaded = 0
        self.refused = 0
        self.request = request
        """The request that each chunk is sent with, less the data."""
        self._backend = backend
        self._on_error = on_error
        self._refusals: list[Refusal] = []
        self._indices: set[str] = set()

    def send(self, chunk: Chunk, file: str | None = None) -> None:
        refusals = [*chunk.refusals, *(self._write(chunk, file) if chunk.data else ())]
        for refusal in sorted(refusals, key=lambda refusal: refusal.line):
            self.refused += 1
            if self._on_error:
                self._on_error(replace(refusal, file=file))
            elif len(self._refusals) < _REFUSALS_KEPT:
                self._refusals.append(replace(refusal, file=file))

    def finish(self, *, refresh: bool, flush: bool) -> BulkResult:
        if indices := ",".join(sorted(self._indices)):
            if flush:
                self._backend.flush(indices)
            if refresh:
                self._backend.refresh(indices)
        if self._refusals:
            shown = "".join(f"\n  {refusal}" for refusal in self._refusals[:_REFUSALS_SHOWN])
            raise BulkError(
                f"{self.refused:,} refused and {self.loaded:,} loaded:{shown}"
                + ("\n  ..." if self.refused > _REFUSALS_SHOWN else ""),
                refusals=self._refusals,
                loaded=self.loaded,
                refused=self.refused,
            )
        return BulkResult(self.loaded, self.refused)

    def _write(self, chunk: Chunk, file: str | None) -> list[Refusal]:
        bulk = chunk.bulk_indices is not None
        index = chunk.dated_index or self.request.index
        try:
            answer = self._backend.load(
                replace(self.request, index=index, data=chunk.data, bulk=bulk)
            )
        except BadRequest as error:
            if bulk:
                error.reason = f"{file}, counting from line {chunk.lines!r}: {error}"
            raise
        self.loaded += answer.count
        self._indices.update(answer.indices)
        texts = chunk.data.split(b"\n") if answer.refusals else []
        refusals = []
        for refused in answer.refusals:
            line = refused.line
            text, failure = texts[line - 1].strip(), error_from_json(refused.cause, refused.status)
            if bulk and b'"delete"' not in text.partition(b":")[0]:
                text += b"\n" + texts[line].strip()
            if b"Infinity" in text and b"Infinity" in _STRING.sub(b"", text):
                reason = "the document holds [Infinity], which is not a number that JSON has"
                failure = BadRequest(reason, type=failure.type)
            try:
                document = text.decode()
            except UnicodeDecodeError:
                document = text.decode(errors="backslashreplace")
                remedy = "; name the file's encoding with --encoding" if file else ""
                failure = BadRequest(f"this is not UTF-8{remedy}", type=failure.type)
            refusals.append(Refusal(failure, chunk.input_line(line), None, refused.id, document))
        return refusals
