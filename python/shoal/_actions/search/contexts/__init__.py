"""Scrolls and points in time, which keep seeing the shards as they were at one moment."""
