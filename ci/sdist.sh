#!/usr/bin/env bash
# Builds dist/shoal-VERSION.tar.gz, with the licences of what its wheels will hold.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=.tools/packaging
[ -x $tools/bin/python ] || "${PYTHON:-python3}" -m venv $tools
$tools/bin/python -m pip install --quiet --disable-pip-version-check build abi3audit

# setuptools would add whatever an earlier build listed.
rm -rf dist python/shoal.egg-info
$tools/bin/python ci/licenses.py
$tools/bin/python -m build --quiet --quiet --sdist
