"""Keeping `fork` out of the middle of an import.

Much of shoal is imported at its first use, on whichever thread that is. A child that was forked
meanwhile has the module's lock but not the thread, so it would wait for that module for ever.
So `fork` waits.
"""

from __future__ import annotations

import importlib

# This module has fork hooks of its own. If it were first imported while `fork` waits, its lock
# would be released after the fork without having been taken before it.
import logging  # noqa: F401
import os
import threading
import time

_PATIENCE_SECONDS = 10

importing = threading.RLock()
"""Guards the imports that a child sets off in its parent, just when its siblings are forked."""

_endless: set[str] = set()


def _unfinished() -> set[str]:
    """The modules that other threads are importing. Only importlib's own table lists them all."""
    table = getattr(getattr(importlib, "_bootstrap", None), "_module_locks", {})
    idle = (None, threading.get_ident())
    return {
        name for name, lock in table.copy().items() if getattr(lock(), "owner", None) not in idle
    }


def _wait_for_imports() -> None:
    importing.acquire()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while names := _unfinished() - _endless:
        if time.monotonic() > deadline:
            _endless.update(names)
        time.sleep(0.001)


os.register_at_fork(
    before=_wait_for_imports, after_in_parent=importing.release, after_in_child=importing.release
)
