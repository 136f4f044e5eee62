"""Feeding a reader's chunks to an index, for `bulk`, `load` and the command line."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from shoal._actions.load import Lines
from shoal._api.backend import Backend
from shoal._api.results import BulkResult
from shoal._errors import BulkError, Refusal, error_from_json
from shoal._readers.chunks import Chunk, Chunks

_REFUSALS_KEPT = 1000
_REFUSALS_SHOWN = 5


class Loading:
    """One load, of any number of inputs. Each chunk is durable before the next is sent, so an
    interruption leaves the beginning of the input and nothing else."""

    def __init__(
        self, backend: Backend, request: Lines, on_error: Callable[[Refusal], object] | None
    ) -> None:
        self.loaded = 0
        self.refused = 0
        self._backend = backend
        self._request = request
        self._on_error = on_error
        self._refusals: list[Refusal] = []
        self._indices: set[str] = set()

    def feed(
        self,
        chunks: Chunks,
        file: str | None = None,
        on_progress: Callable[[int], object] = lambda consumed: None,
    ) -> None:
        with closing(chunks):
            for chunk in chunks:
                self._send(chunk, file)
                on_progress(chunk.consumed)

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

    def _send(self, chunk: Chunk, file: str | None) -> None:
        answer = self._backend.load(replace(self._request, data=chunk.data))
        self.loaded += answer.count
        self._indices.update(answer.indices)
        refusals = [
            Refusal(error_from_json(error, status), chunk.first_line + line - 1, file, id)
            for line, id, status, error in answer.refusals
        ]
        for refusal in sorted([*refusals, *chunk.refusals], key=lambda refusal: refusal.line):
            self.refused += 1
            if self._on_error:
                self._on_error(refusal)
            elif len(self._refusals) < _REFUSALS_KEPT:
                self._refusals.append(refusal)
