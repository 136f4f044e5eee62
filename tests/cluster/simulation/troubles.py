"""What goes wrong inside a simulated node that keeps running: calls that hang, and exceptions that
are not shoal's own."""

import logging
from contextlib import ExitStack, contextmanager
from unittest import mock

from greenlet import getcurrent

from shoal._cluster.replication import copies, replica
from shoal._core.shard import Runtime, Shard

_REPLICA = {"append", "refresh", "check", "receive"}
_COPIES = _REPLICA | {"write", "sync", "get", "flush", "backup", "read_log"}
STALLS = {
    # The node's watchdog sees none of these, so only the primary's deadlines end the wait.
    "replica": _REPLICA,
    "copies": _COPIES,
    "disk": _COPIES | {"probe", "state"},
}
"""The steps that hang in each kind of stall."""

_METHODS = ("append", "refresh", "check", "write", "sync", "get", "flush", "backup", "read_log")
_STEPS = [
    *((Shard, name, name) for name in (*_METHODS, "checkpoints", "set_checkpoints", "set_term")),
    (Runtime, "write", "write"),
    (replica, "sync", "receive"),
    (copies, "_probe_disk", "probe"),
    (copies, "apply_state", "state"),
]


class InjectedBug(Exception):
    pass


class Troubles:
    """Those of one node."""

    def __init__(self, world):
        self._world = world
        self._changed = world.background.condition()
        self.hanging = set()
        self.raising = {}
        """For each step, the chance that it raises. `*` stands for all."""

    def resume(self):
        self.hanging = set()
        self._changed.notify_all()

    def meet(self, step):
        if step in self.hanging:
            self._world.counts["hang"] += 1
            self._changed.wait_for(lambda: step not in self.hanging)
        chance = self.raising and (self.raising.get(step) or self.raising.get("*"))
        if chance and self._world.random.random() < chance:
            self._world.counts["exception"] += 1
            raise InjectedBug(step)


@contextmanager
def injected(world):
    """Makes each step meet its node's troubles. Any other exception that a node logs and survives
    ends the run."""

    def troubled(function, step):
        def call(*arguments, **options):
            troubles = getcurrent().process.troubles
            if not (troubles and (troubles.hanging or troubles.raising)):
                return function(*arguments, **options)
            troubles.meet(step)
            answer = function(*arguments, **options)
            if step in ("append", "sync"):
                troubles.meet(step)
            return answer

        return call

    class Alarm(logging.Handler):
        def emit(self, record):
            if record.exc_info and not isinstance(record.exc_info[1], InjectedBug):
                world.scheduler.failure = world.scheduler.failure or record.exc_info[1]

    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(copies, "_probe_disk", lambda folder: None))
        for owner, name, step in _STEPS:
            stack.enter_context(
                mock.patch.object(owner, name, troubled(getattr(owner, name), step))
            )
        log, alarm = logging.getLogger("shoal"), Alarm()
        log.addHandler(alarm)
        stack.callback(log.removeHandler, alarm)
        yield
