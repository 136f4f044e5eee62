#!/usr/bin/env bash
# The cluster's tests that take too long for every run: many seeds of the simulation, and real nodes
# that are frozen, partitioned or left without etcd. Set SEEDS for more or fewer than 200 seeds.
set -euo pipefail
cd "$(dirname "$0")/.."

ci/develop.sh
PATH=$(ci/etcd.sh):$PATH:/usr/sbin
.venv/bin/python -m tests.cluster.simulation.storm "${FIRST_SEED:-$RANDOM}" "${SEEDS:-200}"
# A network namespace of their own lets them make bridges without root, and leaves nothing behind.
unshare --map-root-user --net sh -c 'ip link set lo up && .venv/bin/pytest --quiet -m long tests/cluster'
