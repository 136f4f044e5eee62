#!/usr/bin/env bash
# Every static check. Warnings fail.
set -euo pipefail
cd "$(dirname "$0")/.."

ci/develop.sh
PATH=$PWD/.venv/bin:$PATH

ruff check --quiet
ruff format --check --quiet
mypy
python -m mypy.stubtest --mypy-config-file pyproject.toml shoal._core shoal._kernels
lint-imports
cargo fmt --check
cargo clippy --quiet --locked --all-targets -- --deny warnings
