#!/usr/bin/env bash
# Builds with assertions and overflow checks, and runs every test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

ci/develop.sh
ci/client8.sh
ci/dbapi.sh
cargo test --quiet --locked
.venv/bin/pytest --quiet "$@"
