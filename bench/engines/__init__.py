"""Drivers that make each engine do the same job.

Each indexes `text` with positions and a unique id, and stores the source. Its `index_command` is a
program that loads a corpus, commits, optionally merges to one segment, and prints the seconds that
loading and committing took. Its `Searcher` times one kind of query.
"""
