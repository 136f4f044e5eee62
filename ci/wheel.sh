#!/usr/bin/env bash
# Builds the sdist, and from it an audited abi3 wheel for this machine, both in dist/.
#
# On Linux the wheel asks for a C library as new as this machine's. The workflow builds in a
# manylinux container, for older ones.
set -euo pipefail
cd "$(dirname "$0")/.."

ci/sdist.sh
PATH=$PWD/.tools/packaging/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
pip wheel --quiet --disable-pip-version-check --no-deps --no-cache-dir --wheel-dir "$scratch" \
    dist/*.tar.gz

if [ "$(uname)" = Linux ]; then
    pip install --quiet --disable-pip-version-check auditwheel patchelf
    auditwheel repair --wheel-dir dist "$scratch"/*.whl
else
    mv "$scratch"/*.whl dist
fi
abi3audit --strict --summary dist/*.whl
ls -l dist
