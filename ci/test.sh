#!/usr/bin/env bash
# Builds with assertions and overflow checks, and runs every test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

ci/develop.sh
ci/client8.sh
ci/dbapi.sh
if etcd=$(ci/etcd.sh); then
    PATH=$etcd:$PATH
else
    echo "WARNING: the tests with real cluster nodes will NOT RUN. In CI that is a failure." >&2
fi
cargo test --quiet --locked
.venv/bin/pytest --quiet "$@"
