"""Turning each match of a search into a write, a batch at a time.

The matches are those of one snapshot, taken after a refresh. What was written stays written if a
later batch fails.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from shoal._actions.documents.bulk import BatchWriter, Bulk, read_batch
from shoal._actions.indices import maintenance
from shoal._actions.indices.visibility import refresh_unless_off
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._actions.search import search
from shoal._actions.search.contexts import keep_alive, scroll
from shoal._actions.search.searchers import SearchOptions, as_bytes
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.tasks import LongTask
from shoal._core.memory import Reservation
from shoal._errors import (
    CANCELLED,
    BadRequest,
    Conflict,
    Error,
    invalid_request,
    not_to_be_repeated,
)
from shoal._state.cluster_state import Json

_MAX_SLICES = 100
_MAX_AUTO_SLICES = 20
_COUNTS = ("total", "updated", "created", "deleted", "batches", "version_conflicts", "noops")


class Options(Struct, frozen=True):
    """What the URL gives."""

    indices: IndicesOptions = DEFAULTS
    query: Json | None = None
    conflicts: str | None = None
    max_docs: int | None = None
    scroll_size: int | None = None
    slices: str = "1"
    requests_per_second: float = -1
    refresh: bool = False
    routing: str | None = None
    preference: str | None = None
    pipeline: str | None = None
    require_alias: bool = False
    wait_for_active_shards: str | None = None
    timeout: float | None = None
    wait_for_completion: bool = True


class Hit(Struct):
    index: str = field(name="_index")
    id: str = field(name="_id")
    version: int = field(name="_version")
    seq_no: int = field(name="_seq_no")
    primary_term: int = field(name="_primary_term")
    routing: str | None = field(default=None, name="_routing")
    source: Raw = field(default_factory=Raw, name="_source")

    def source_line(self) -> bytes:
        if not self.source:
            raise BadRequest(f"[{self.index}] does not keep the _source of [{self.id}]")
        # In JSON a bare line break can only be white space.
        return bytes(self.source).replace(b"\n", b" ") + b"\n"


class _Hits(Struct):
    hits: list[Hit]
    total: int = 0


class _Page(Struct):
    hits: _Hits
    scroll_id: str | None = field(default=None, name="_scroll_id")


class Plan(Struct, frozen=True):
    action: str
    expression: str
    search: Json
    item_for: Callable[[Hit], bytes]
    """The lines of a `_bulk` body."""
    counts: tuple[str, ...]
    """Which of `created` and `updated` the answer has."""
    conflicts: str | None = None
    max_docs: int | None = None


def action_line(op: str, **metadata: Any) -> bytes:
    given = {name: value for name, value in metadata.items() if value is not None}
    return msgspec.json.encode({op: given}) + b"\n"


def bulk_by_scroll(c: Coordinator, plan: Plan, options: Options) -> Json:
    """The counts, or the id of the task that will have them."""
    return c.tasks.run(
        f"indices:data/write/{plan.action}",
        f"{plan.action} [{plan.expression}]",
        lambda task: _BulkByScroll(c, plan, options, task).run,
        wait=options.wait_for_completion,
    )


class _BulkByScroll:
    """Slices are counted apart, but run in turn: one batch already uses every core."""

    def __init__(self, c: Coordinator, plan: Plan, options: Options, task: LongTask) -> None:
        self._c, self._plan, self._options, self._task = c, plan, options, task
        conflicts = options.conflicts or plan.conflicts or "abort"
        if conflicts not in ("abort", "proceed"):
            raise BadRequest(f"conflicts is abort or proceed, not [{conflicts}]")
        self._proceed = conflicts == "proceed"
        self._slices = [dict.fromkeys(_COUNTS, 0) for _ in range(self._slice_count())]
        self._limit = _limit(plan.max_docs, options.max_docs, len(self._slices))
        self._done = 0
        self._throttled = 0.0
        self._failures: list[Json] = []
        self._written: set[str] = set()
        self._memory = [Reservation() for _ in self._slices]
        task.rethrottle(options.requests_per_second)
        task.status = self._status

    def run(self) -> Json:
        try:
            return self._run()
        except Error as error:
            if not self._done:
                raise
            raise not_to_be_repeated(error, f"it stopped after {self._done} documents") from None
        finally:
            self._memory.clear()

    def _run(self) -> Json:
        started = time.monotonic()
        sources = resolve(self._c.state, self._plan.expression, self._options.indices)
        refresh_unless_off(self._c, sources)
        try:
            with ExitStack() as scrolls:
                pages = [self._open(number, scrolls) for number in range(len(self._slices))]
                for number in range(len(pages)):
                    self._drain(number, pages.pop(0))
                    self._memory[number].release()
        except Error as error:
            if error.type != CANCELLED:
                raise
        if self._options.refresh and self._written:
            maintenance.refresh(self._c, ",".join(self._written))
        answer = {"took": int(1000 * (time.monotonic() - started)), "timed_out": False}
        cancelled = {"canceled": "by user request"} if self._task.cancelled else {}
        return answer | self._status() | cancelled | {"failures": self._failures}

    def _slice_count(self) -> int:
        indices = resolve(self._c.state, self._plan.expression, self._options.indices)
        text = str(self._options.slices)
        if text == "auto":
            count = min([_MAX_AUTO_SLICES, *(len(i.shards) for i in indices)]) if indices else 1
        elif text in map(str, range(1, _MAX_SLICES + 1)):
            count = int(text)
        else:
            raise BadRequest(f"slices is auto or a number from 1 to {_MAX_SLICES}, not [{text}]")
        if count > 1 and "slice" in self._plan.search:
            raise invalid_request("give either slices or a slice, not both")
        return count

    def _open(self, number: int, scrolls: ExitStack) -> _Page:
        options = self._options
        body = {"size": 1000, "sort": "_doc"} | self._plan.search
        body |= {"version": True, "seq_no_primary_term": True}
        if options.scroll_size is not None:
            body["size"] = options.scroll_size
        if len(self._slices) > 1:
            body["slice"] = {"id": number, "max": len(self._slices)}
        how = SearchOptions(
            indices=options.indices,
            routing=options.routing,
            preference=options.preference,
            # Throttling may rest for long. The scroll is cleared however the task ends.
            scroll=keep_alive.longest(self._c),
            pages_may_shrink=True,
            total_as_int=True,
            allow_partial=False,
        )
        answer = search.search_indices(self._c, self._plan.expression, as_bytes(body), how)
        page = msgspec.json.decode(answer, type=_Page)
        if page.scroll_id:
            scrolls.callback(scroll.clear, self._c, [page.scroll_id])
        self._reserve_page(number, answer)
        earlier = sum(counts["total"] for counts in self._slices)
        self._slices[number]["total"] = min(page.hits.total, self._limit - earlier)
        return page

    def _reserve_page(self, number: int, page: bytes) -> None:
        """Reserves memory for three copies of a page: the search's answer, the bulk items made
        from it, and their joined body. The search needed about as much, so this is not refused."""
        self._memory[number].release()
        self._memory[number].force(3 * len(page))

    def _drain(self, number: int, page: _Page) -> None:
        hits, scroll_id, counts = page.hits.hits, page.scroll_id, self._slices[number]
        while hits and scroll_id and self._goes_on():
            began, room = time.monotonic(), self._limit - self._done
            batch, hits = hits[:room], hits[room:]
            self._write(batch, counts)
            if not hits and self._goes_on():
                rest = keep_alive.longest(self._c)
                answer = scroll.scroll(self._c, scroll_id, rest, total_as_int=True)
                self._reserve_page(number, answer)
                hits = msgspec.json.decode(answer, type=_Page).hits.hits
            if hits and self._goes_on():
                self._throttled += self._task.pause(began, len(batch))

    def _goes_on(self) -> bool:
        return self._done < self._limit and not self._failures and not self._task.cancelled

    def _write(self, hits: list[Hit], counts: dict[str, int]) -> None:
        request = Bulk(
            b"".join(map(self._plan.item_for, hits)),
            pipeline=self._options.pipeline,
            require_alias=self._options.require_alias,
            wait_for_active_shards=self._options.wait_for_active_shards,
            timeout=self._options.timeout,
        )
        counts["batches"] += 1
        batch = read_batch(request)
        BatchWriter(self._c, batch, request).write()
        results = batch.result_counts()
        counts["created"] += results.created
        counts["updated"] += results.updated
        counts["deleted"] += results.deleted
        counts["noops"] += results.noops + results.not_found
        self._done += batch.succeeded
        self._written.update(results.written_indices)
        for failure in batch.failures():
            conflict = failure.status == Conflict.status
            counts["version_conflicts"] += conflict
            if not (conflict and self._proceed):
                document = {"index": failure.index, "id": failure.id}
                self._failures.append(
                    document | {"cause": failure.cause(), "status": failure.status}
                )

    def _status(self) -> Json:
        total = {name: sum(counts[name] for counts in self._slices) for name in _COUNTS}
        if len(self._slices) == 1:
            return self._shown(total)
        slices = [{"slice_id": n} | self._shown(counts) for n, counts in enumerate(self._slices)]
        return self._shown(total) | {"slices": slices}

    def _shown(self, counts: dict[str, int]) -> Json:
        hidden = {"created", "updated"} - set(self._plan.counts)
        return {
            **{name: count for name, count in counts.items() if name not in hidden},
            "retries": {"bulk": 0, "search": 0},
            "throttled_millis": int(1000 * self._throttled),
            "requests_per_second": self._task.requests_per_second,
            "throttled_until_millis": 0,
        }


def _limit(in_body: int | None, in_url: int | None, slices: int) -> int:
    given = {in_body, in_url} - {None, -1}
    if len(given) > 1:
        raise BadRequest(f"max_docs is {in_body} in the body but {in_url} in the URL")
    limit = given.pop() if given else None
    if limit is not None and limit < slices:
        raise invalid_request(f"max_docs is {limit}, but must be at least {slices}: one a slice")
    return limit or 2**63
