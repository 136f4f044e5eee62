"""Long requests that can be watched, slowed and cancelled, and that may run in the background."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from shoal._cluster.patterns import matches_any, split_list
from shoal._cluster.state import Json
from shoal._errors import BadRequest, Error, NotFound, Overloaded, error_for

_MAX_RUNNING = 64
_MAX_FINISHED = 1000


class Task:
    """The work calls `pause` between batches. All else is for other threads."""

    def __init__(self, node_id: str, number: int, action: str, description: str) -> None:
        self.id = f"{node_id}:{number}"
        self.action = action
        self.requests_per_second = -1.0
        self.status: Callable[[], Json] = dict
        self.cancelled = False
        self.outcome: Json | None = None
        self._changed = threading.Condition()
        self._started = time.monotonic_ns()
        self._ended: int | None = None
        self._facts = {
            "node": node_id,
            "id": number,
            "type": "transport",
            "action": action,
            "description": description,
            "start_time_in_millis": time.time_ns() // 1_000_000,
            "cancellable": True,
            "headers": {},
        }

    def pause(self, since: float, documents: int) -> float:
        """Waits until a batch begun at `since` has taken as long as the rate demands, and returns
        the seconds waited."""
        began = time.monotonic()
        waited = 0.0
        with self._changed:
            while not self.cancelled and self.requests_per_second > 0:
                left = since + documents / self.requests_per_second - time.monotonic()
                if left <= 0:
                    break
                self._changed.wait(min(left, 3600))
                waited = time.monotonic() - began
        return waited

    def rethrottle(self, requests_per_second: float) -> None:
        if not (requests_per_second > 0 or requests_per_second == -1):
            raise BadRequest("requests_per_second is above 0, or -1 for no limit")
        with self._changed:
            self.requests_per_second = requests_per_second
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self.cancelled = True
            self._changed.notify_all()

    def finish(self, outcome: Json) -> None:
        with self._changed:
            self._ended = time.monotonic_ns()
            self.outcome = outcome
            self._changed.notify_all()

    def wait(self, timeout: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self.outcome is not None, timeout)

    def to_json(self) -> Json:
        running = (self._ended or time.monotonic_ns()) - self._started
        progress = {"status": self.status(), "cancelled": self.cancelled}
        return self._facts | progress | {"running_time_in_nanos": running}


class Tasks:
    """A node's tasks. The outcomes of the latest background ones are kept until it closes."""

    def __init__(self, node_id: str) -> None:
        self._node_id = node_id
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._running: dict[str, Task] = {}
        self._finished: dict[str, Task] = {}

    def run(
        self,
        action: str,
        description: str,
        prepare: Callable[[Task], Callable[[], Json]],
        *,
        wait: bool,
    ) -> Json:
        """`prepare` runs now, so that a bad request is refused now. The work that it returns runs
        now too, or else on a thread while the answer is the task's id."""
        task = Task(self._node_id, next(self._numbers), action, description)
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
        task = self._find(id)
        if wait_for_completion and not task.wait(timeout):
            raise error_for("timeout_exception", 408, f"the task [{id}] is still running")
        outcome = task.outcome
        return {"completed": outcome is not None, "task": task.to_json(), **(outcome or {})}

    def list(self, actions: str | None = None) -> Json:
        patterns = split_list(actions or "*")
        return self._listing(*(t for t in self._snapshot() if matches_any(patterns, t.action)))

    def cancel(self, id: str) -> Json:
        task = self._find(id)
        task.cancel()
        return self._listing(task)

    def rethrottle(self, id: str, requests_per_second: float) -> Json:
        task = self._find(id)
        task.rethrottle(requests_per_second)
        return self._listing(task)

    def close(self) -> None:
        """Stops each task at the end of its batch."""
        for task in self._snapshot():
            task.cancel()
        for task in self._snapshot():
            task.wait(None)

    def _perform(self, task: Task, work: Callable[[], Json], *, keep: bool) -> Json:
        outcome: Json = {"error": Error("the task stopped unexpectedly").to_json()}
        try:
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

    def _perform_quietly(self, task: Task, work: Callable[[], Json]) -> None:
        with suppress(Error):  # It is the task's outcome.
            self._perform(task, work, keep=True)

    def _snapshot(self) -> tuple[Task, ...]:
        with self._lock:
            return tuple(self._running.values())

    def _find(self, id: str) -> Task:
        with self._lock:
            task = self._running.get(id) or self._finished.get(id)
        if task is None:
            raise NotFound(f"there is no task [{id}]")
        return task

    def _listing(self, *tasks: Task) -> Json:
        listed = {task.id: task.to_json() for task in tasks}
        return {"nodes": {self._node_id: {"tasks": listed}} if listed else {}}
