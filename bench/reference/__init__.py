"""shoal's engine in plain Python: the oracle of the property tests and the benchmarks' baseline.

Each algorithm is the textbook one, neither tuned nor handicapped. Nothing here imports shoal.
"""

from bench.reference.index import Hit, Index

__all__ = ["Hit", "Index"]
