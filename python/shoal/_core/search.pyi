"""Searching a node's shards."""
