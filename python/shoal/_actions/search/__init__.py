"""Searching, counting and explaining."""
