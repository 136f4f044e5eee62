"""A load's progress on standard error, if that is a terminal which can redraw a line."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int, int], None]]:
    """Yields what takes the bytes read, out of `total`, and the documents loaded."""
    console = Console(stderr=True)
    if not console.is_interactive:
        yield lambda position, documents: None
        return
    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[documents]:,} documents, {task.fields[rate]:,.0f}/s"),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
    )
    started, task = time.monotonic(), bar.add_task("", total=total, documents=0, rate=0)

    def advance(position: int, documents: int) -> None:
        rate = documents / (time.monotonic() - started)
        bar.update(task, completed=position, documents=documents, rate=rate)

    with bar:
        yield advance
