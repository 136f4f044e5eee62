"""A node's tasks: the reads that it is answering, and long requests that write.

Both can be listed and cancelled. A long one can also be slowed, and may run in the background.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from shoal._core import cancel
from shoal._core.cancel import Cancellable
from shoal._errors import CANCELLED, BadRequest, Error, NotFound, Overloaded, Unavailable, error_for
from shoal._state.cluster_state import Json
from shoal._state.patterns import matches_any, split_list

_MAX_RUNNING = 64
_MAX_FINISHED = 1000
_SHOWN_SOURCE = 4000
_POLL_SECONDS = 0.02


def id_of(task: Cancellable) -> str:
    return f"{task.node}:{task.number}"


class LongTask:
    """The work calls `pause` between batches. All else is for other threads."""

    def __init__(self, node_id: str, action: str, description: str) -> None:
        self.request = Cancellable(node_id, action, "", description, background=True)
        self.id = id_of(self.request)
        self.requests_per_second = -1.0
        self.status: Callable[[], Json] = dict
        self.outcome: Json | None = None
        self._took: float | None = None
        self._start_millis = time.time_ns() // 1_000_000

    @property
    def cancelled(self) -> bool:
        return self.request.is_cancelled

    def pause(self, since: float, documents: int) -> float:
        """Waits until a batch begun at `since` has taken as long as the rate demands, and returns
        the seconds waited."""
        began = time.monotonic()
        waited = 0.0
        while not self.cancelled and (rate := self.requests_per_second) > 0:
            if (left := since + documents / rate - time.monotonic()) <= 0:
                break
            time.sleep(min(left, _POLL_SECONDS))
            waited = time.monotonic() - began
        return waited

    def rethrottle(self, requests_per_second: float) -> None:
        if not (requests_per_second > 0 or requests_per_second == -1):
            raise BadRequest("requests_per_second is above 0, or -1 for no limit")
        self.requests_per_second = requests_per_second

    def finish(self, outcome: Json) -> None:
        self._took = self.request.elapsed
        self.outcome = outcome

    def to_json(self) -> Json:
        return _described(self.request) | {
            "description": self.request.source,
            "status": self.status(),
            "start_time_in_millis": self._start_millis,
            "running_time_in_nanos": int(1e9 * (self._took or self.request.elapsed)),
        }


class Tasks:
    """The outcomes of the latest background tasks are kept until the node closes. The Rust core
    lists the reads, since one takes only microseconds."""

    def __init__(self, node_id: str) -> None:
        self._node_id = node_id
        self._lock = threading.Lock()
        self._running: dict[str, LongTask] = {}
        self._finished: dict[str, LongTask] = {}

    def run(
        self,
        action: str,
        description: str,
        prepare: Callable[[LongTask], Callable[[], Json]],
        *,
        wait: bool,
    ) -> Json:
        """`prepare` runs now, so that a bad request is refused now. The work that it returns runs
        now too, or else on a thread while the answer is the task's id."""
        task = LongTask(self._node_id, action, description)
        work = prepare(task)
        with self._lock:
            if len(self._running) >= _MAX_RUNNING:
                raise Overloaded(f"{_MAX_RUNNING} tasks are running; wait for one, or cancel it")
            self._running[task.id] = task
        if wait:
            return self._perform(task, work, keep=False)
        threading.Thread(
            target=self._perform_quietly, args=(task, work), name="shoal-task", daemon=True
        ).start()
        return {"task": task.id}

    def get(self, id: str, *, wait_for_completion: bool = False, timeout: float = 30) -> Json:
        request, task = self._find(id)

        def has_ended() -> bool:
            return task.outcome is not None if task else not request.is_running

        if wait_for_completion and not _await(has_ended, timeout):
            raise error_for("timeout_exception", 408, f"the task [{id}] is still running")
        completed, outcome = has_ended(), task.outcome if task else None
        return {"completed": completed, "task": self._to_json(request), **(outcome or {})}

    def list(self, actions: str | None = None) -> Json:
        return self._listing(self._matching(actions))

    def cancel(self, id: str) -> Json:
        return self._cancel([self._find(id)[0]])

    def cancel_all(self, actions: str | None) -> Json:
        return self._cancel([task for task in self._matching(actions) if task.parent is None])

    def cancel_children(self, parent: str, type: str, status: int, reason: str) -> None:
        for task in self._matching(None):
            if task.parent == parent:
                task.cancel(type, status, reason)

    def rethrottle(self, id: str, requests_per_second: float) -> Json:
        request, task = self._find(id)
        if task is None:
            raise BadRequest(f"the task [{id}] is a read, which has no rate")
        task.rethrottle(requests_per_second)
        return self._listing([request])

    def close(self) -> None:
        """Ends the reads, and waits for each long task to stop at the end of its batch."""
        for task in self._matching(None):
            if task.background:
                self._cancel([task])
            else:
                task.cancel(Unavailable.type, Unavailable.status, "the database is closed")
        _await(lambda: not self._running, float("inf"))

    def _perform(self, task: LongTask, work: Callable[[], Json], *, keep: bool) -> Json:
        outcome: Json = {"error": Error("the task stopped unexpectedly").to_json()}
        try:
            with task.request:
                response = work()
            outcome = {"response": response}
            return response
        except Error as error:
            outcome = {"error": error.to_json()}
            raise
        finally:
            with self._lock:
                del self._running[task.id]
                if keep:
                    self._finished[task.id] = task
                if len(self._finished) > _MAX_FINISHED:
                    del self._finished[next(iter(self._finished))]
                task.finish(outcome)

    def _perform_quietly(self, task: LongTask, work: Callable[[], Json]) -> None:
        with suppress(Error):  # It is the task's outcome.
            self._perform(task, work, keep=True)

    def _matching(self, actions: str | None) -> tuple[Cancellable, ...]:
        with self._lock:
            tasks = [task.request for task in self._running.values()]
        reads = (task for task in cancel.running() if not task.background)
        tasks += (task for task in reads if task.node == self._node_id)
        patterns = split_list(actions or "*")
        return tuple(task for task in tasks if matches_any(patterns, task.action))

    def _long_task(self, id: str) -> LongTask | None:
        with self._lock:
            return self._running.get(id) or self._finished.get(id)

    def _find(self, id: str) -> tuple[Cancellable, LongTask | None]:
        if task := self._long_task(id):
            return task.request, task
        for request in self._matching(None):
            if id_of(request) == id:
                return request, None
        raise NotFound(f"there is no task [{id}]")

    def _cancel(self, tasks: Iterable[Cancellable]) -> Json:
        tasks = tuple(tasks)
        for task in tasks:
            task.cancel(CANCELLED, 400, f"the task [{id_of(task)}] was cancelled")
        return self._listing(tasks)

    def _listing(self, tasks: Iterable[Cancellable]) -> Json:
        listed = {id_of(task): self._to_json(task) for task in tasks}
        return {"nodes": {self._node_id: {"tasks": listed}} if listed else {}}

    def _to_json(self, request: Cancellable) -> Json:
        task = self._long_task(id_of(request))
        return task.to_json() if task else _described(request)


def _described(task: Cancellable) -> Json:
    source = task.source[:_SHOWN_SOURCE]
    source = source if isinstance(source, str) else source.decode(errors="replace")
    described = {
        "node": task.node,
        "id": task.number,
        "type": "transport",
        "action": task.action,
        "description": f"indices[{task.indices}], source[{source}]",
        "start_time_in_millis": int(1000 * (time.time() - task.elapsed)),
        "running_time_in_nanos": int(1e9 * task.elapsed),
        "cancellable": True,
        "cancelled": task.is_cancelled,
        "headers": {},
    }
    return described | {"parent_task_id": task.parent} if task.parent else described


def _await(condition: Callable[[], bool], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.001
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, _POLL_SECONDS)
    return holds
