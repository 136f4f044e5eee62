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
        process.kill()


class Process(Threads):
    """The tasks of one node, which are paused and killed together."""

    def __init__(self, scheduler):
        self.scheduler = scheduler
        self.tasks = {}
        self.dead = False
        self.paused_until = 0.0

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

    def monotonic(self):
        return self.scheduler.now

    time = monotonic


class Condition:
    """Other tasks may run just before it is taken and just after, but never while it is held."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._waiting = {}

    def __enter__(self):
        self._give_way()
        getcurrent().locks += 1

    def __exit__(self, *error):
        getcurrent().locks -= 1
        self._give_way()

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

    def _give_way(self):
        if not getcurrent().locks and self._scheduler.random.random() < 0.3:
            self._scheduler.wait(self._scheduler.stall())
