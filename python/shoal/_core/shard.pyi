"""Shard copies and the threads that serve them."""
