"""Threads and time for a whole cluster, on one real thread and from one seed."""

import heapq
import itertools
import random

from greenlet import GreenletExit, getcurrent, greenlet

from shoal._cluster.threads import Threads


class Task(greenlet):
    process = None
    locks = 0
    wakeups = 0


class Scheduler:
    """A task runs until it waits. An exception in any task ends the run."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = 0.0
        self.root = getcurrent()
        self.failure = None
        """An exception that a node has survived, and that ends the run all the same."""
        self._queue = []
        self._order = itertools.count()

    def wake(self, task, delay=0.0):
        """Of the calls for one wait of a task, only the earliest counts."""
        heapq.heappush(self._queue, (self.now + delay, next(self._order), task, task.wakeups))

    def wait(self, timeout=None):
        task = getcurrent()
        if task.process.dead:
            raise GreenletExit
        if timeout is not None:
            due = self.now + timeout
            # The task would be the next to run, so two switches are spared.
            if self._queue and task.process.paused_until <= due < self._queue[0][0]:
                self.now = due
                task.wakeups += 1
                return
            self.wake(task, timeout)
        self.root.switch()

    def stall(self):
        """What a thread may lose to others: mostly microseconds, and now and then much more."""
        is_long = self.random.random() < 0.002
        return self.random.expovariate(5 if is_long else 5000)

    def run(self, main):
        """Runs all tasks until `main` has returned."""
        process = Process(self)
        process.spawn(main)
        [first] = process.tasks
        while not first.dead:
            self.now, _, task, wakeups = heapq.heappop(self._queue)
            if task.wakeups != wakeups or task.process.dead:
                continue
            if task.process.paused_until > self.now:
                self.wake(task, task.process.paused_until - self.now + self.stall())
                continue
            task.wakeups += 1
            task.switch()
            if self.failure and not first.dead:
                first.throw(self.failure)
        process.kill()


class Process(Threads):
    """The tasks of one node, which are paused and killed together."""

    def __init__(self, scheduler):
        self.scheduler = scheduler
        self.tasks = {}
        self.dead = False
        self.paused_until = 0.0
        self.troubles = None

    def spawn(self, task):
        def run():
            try:
                task()
            finally:
                self.tasks.pop(made, None)

        if self.dead:
            return False
        made = Task(run, self.scheduler.root)
        made.process, self.tasks[made] = self, None
        self.scheduler.wake(made, self.scheduler.stall())
        return True

    def kill(self):
        self.dead = True
        for task in list(self.tasks):
            task.parent = getcurrent()
            task.throw()

    def condition(self):
        return Condition(self.scheduler)

    def lock(self):
        return Lock(self.scheduler)

    def monotonic(self):
        return self.scheduler.now

    time = monotonic


class Lock:
    """It may be held across a wait."""

    def __init__(self, scheduler):
        self._released = Condition(scheduler)
        self._is_held = False

    def acquire(self, timeout=None):
        if self._is_held and not self._released.wait_for(lambda: not self._is_held, timeout):
            return False
        self._is_held = True
        return True

    def release(self, *error):
        self._is_held = False
        self._released.notify_all()

    __enter__, __exit__ = acquire, release


class Condition:
    """Other tasks may run just before it is taken and just after, but never while it is held."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._waiting = {}

    def __enter__(self):
        task, scheduler = getcurrent(), self._scheduler
        if not task.locks and scheduler.random.random() < 0.3:
            scheduler.wait(scheduler.stall())
        task.locks += 1

    def __exit__(self, *error):
        task, scheduler = getcurrent(), self._scheduler
        task.locks -= 1
        if not task.locks and scheduler.random.random() < 0.3:
            scheduler.wait(scheduler.stall())

    def wait_for(self, predicate, timeout=None):
        scheduler, task = self._scheduler, getcurrent()
        deadline = None if timeout is None else scheduler.now + timeout
        while not (holds := predicate()) and (deadline is None or scheduler.now < deadline):
            self._waiting[task] = None
            scheduler.wait(None if deadline is None else max(deadline - scheduler.now, 1e-9))
            self._waiting.pop(task, None)
        return holds

    def notify_all(self):
        for task in self._waiting:
            self._scheduler.wake(task, self._scheduler.stall())

    notify = notify_all
