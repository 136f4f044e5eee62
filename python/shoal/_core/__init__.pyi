"""The Rust core. Its errors and panics arrive as `shoal.Error`."""

from typing import Final, Literal

from . import analysis, expression, kernels, mapping, readers, search, shard

__all__ = [
    "BUILD_PROFILE",
    "VERSION",
    "analysis",
    "expression",
    "kernels",
    "mapping",
    "readers",
    "search",
    "shard",
]

VERSION: Final[str]
BUILD_PROFILE: Final[Literal["debug", "release"]]
