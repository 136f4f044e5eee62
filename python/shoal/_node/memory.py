"""How much memory this process may use, and the budget for requests that follows from it."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from shoal._core import memory
from shoal._core.settings import parse_bytes
from shoal._errors import BadRequest

_VARIABLE = "SHOAL_MEMORY_BUDGET"
_GIB = 2**30


def usable(root: Path = Path("/")) -> int:
    """The bytes of the machine, or the least of the limits that this process is under."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(root)]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def budget_for(usable: int) -> int:
    """Most of a large machine is left to the page cache, which is what makes searches quick."""
    return max(min(usable // 4, _GIB), usable // 20)


@cache
def set_budget() -> None:
    """Sizes the budget, once for the process."""
    given = os.environ.get(_VARIABLE)
    try:
        size = parse_bytes(given) if given else budget_for(usable())
    except BadRequest:
        size = 0
    if size <= 0:
        raise BadRequest(f"{_VARIABLE} is a size such as 512mb or 4gb, not [{given}]")
    memory.set_limit(size)
    os.register_at_fork(after_in_child=memory.reset)


def make_room_for_bodies(size: int) -> None:
    """Raises the budget so that requests of this size fit, unless the user has set it."""
    set_budget()
    if not os.environ.get(_VARIABLE):
        memory.set_limit(max(memory.limit(), min(8 * size, usable())))


@cache
def for_write_buffers() -> int | None:
    """The bytes of documents that may wait to be indexed, where the default would be too many."""
    return usable() // 8 if usable() < 2 * _GIB else None


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of those above it, in either version."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        mount, path = root / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
        for level in (path, *path.parents):
            # A container sees only its own level, and a level without a limit says "max".
            with suppress(OSError, ValueError):
                yield int((mount / level / name).read_text())
