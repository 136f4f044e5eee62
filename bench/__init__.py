"""Benchmarks, their peers and the reference engine. See docs/performance.md."""
