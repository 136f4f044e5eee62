"""The Rust core. Its errors and panics arrive as `shoal.Error`."""

from typing import Final, Literal

from . import (
    analysis,
    cancel,
    kernels,
    mapping,
    memory,
    presentation,
    readers,
    search,
    settings,
    shard,
    table,
)

__all__ = [
    "BUILD_PROFILE",
    "VERSION",
    "analysis",
    "cancel",
    "kernels",
    "mapping",
    "memory",
    "presentation",
    "readers",
    "search",
    "settings",
    "shard",
    "table",
]

VERSION: Final[str]
BUILD_PROFILE: Final[Literal["debug", "release"]]
