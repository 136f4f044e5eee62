"""A search whose shards are on several nodes."""
