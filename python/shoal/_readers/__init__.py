"""Readers of files. They yield batches and never write."""
