# Each target sets up what it needs in .venv and target/. Nothing is installed elsewhere.

.PHONY: help develop demo cluster test test-cluster lint format bench regressions soak wheel clean

help:
	@sed -n 's/^## //p' Makefile

## make develop   make .venv, and build the native modules in place (release)
develop:
	@ci/develop.sh --release

## make demo      index a small English and Chinese sample, and print ranked hits
demo: develop
	@.venv/bin/python examples/demo.py

## make cluster   run etcd and three nodes on loopback, until Ctrl-C
cluster: develop
	@ci/cluster.sh

## make test      run the Rust and Python tests
test:
	@ci/test.sh

## make test-cluster   the cluster's long tests: many simulated faults, and real ones
test-cluster:
	@ci/test-cluster.sh

## make lint      ruff, mypy, stubtest, import-linter, rustfmt and clippy
lint:
	@ci/lint.sh

## make format    rewrite the sources in the project's style
format:
	@ci/develop.sh
	.venv/bin/ruff check --fix-only --quiet && .venv/bin/ruff format --quiet && cargo fmt

## make bench     compare with the reference, Lucene, tantivy and others; BENCH="search" picks some
bench:
	@ci/bench.sh $(BENCH)

## make soak      mixed work, restarts and crashes for 20 minutes; MINUTES=2 for less
soak: develop
	@.venv/bin/python -m tests.soak $(if $(MINUTES),--minutes $(MINUTES))

## make wheel     build an sdist and, from it, an audited wheel, in dist/
wheel:
	@ci/wheel.sh

## make regressions  hold the hot paths to half of their recorded speed (release)
regressions: develop
	@.venv/bin/python -m bench.regressions

## make clean     remove what the targets above built
clean:
	rm -f LICENSE-THIRD-PARTY.txt
	rm -rf .venv .tools/packaging target build dist cython/*.c python/shoal/*.so python/shoal/_kernels/*.so
