"""Which shard a document belongs to."""

from __future__ import annotations

from shoal._errors import BadRequest
from shoal._kernels.routing import shard_of
from shoal._state.cluster_state import IndexMetadata, Settings

_MAX_ROUTING_SHARDS = 1024


def routing_shards(settings: Settings) -> int:
    """The default is the shard count, doubled at least once and while it stays within 1024."""
    shards = int(str(settings["index.number_of_shards"]))
    if given := settings.get("index.number_of_routing_shards"):
        if int(str(given)) % shards:
            raise BadRequest(
                f"index.number_of_routing_shards [{given}] must be a multiple of "
                f"index.number_of_shards [{shards}]"
            )
        return int(str(given))
    space = 2 * shards
    while 2 * space <= _MAX_ROUTING_SHARDS:
        space *= 2
    return space


def shard_number(index: IndexMetadata, key: str) -> int:
    """`key` is the routing value, or the id of a document that has none."""
    if len(index.shards) == 1:
        return 0
    return shard_of(key.encode(errors="surrogatepass"), len(index.shards), index.routing_shards)
