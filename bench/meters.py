"""Measuring time, disk and memory."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from bench.run import ROOT

T = TypeVar("T")
Command = Sequence[str | Path]
MB = 1e6


def each_timed(work: Callable[[T], object], items: Iterable[T]) -> list[float]:
    """The seconds that `work` takes on each item."""
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return times


def typical(rounds: list[list[float]]) -> float:
    """The mean over items of each item's median over rounds."""
    return statistics.fmean(map(statistics.median, zip(*rounds, strict=True)))


def best(rounds: list[list[float]]) -> float:
    """The mean over items of each item's least time over rounds."""
    return statistics.fmean(map(min, zip(*rounds, strict=True)))


def disk_mb(folder: Path) -> float:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # A merge may be removing files meanwhile.
                size += Path(parent, name).stat().st_size
    return size / MB


class Memory(NamedTuple):
    resident: float
    private: float
    """Without the pages of mapped files, which the kernel can take back at any time."""


def memory_mb(process: psutil.Process) -> Memory:
    info = process.memory_info()
    return Memory(info.rss / MB, (info.rss - getattr(info, "shared", 0)) / MB)


def watched(command: Command) -> tuple[str, Memory]:
    """Runs a program that prints little. Returns that, and its peak memory sampled every 20 ms."""
    peak = Memory(0, 0)
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = Memory(*map(max, peak, memory_mb(process)))
            time.sleep(0.02)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return process.stdout.read(), peak
