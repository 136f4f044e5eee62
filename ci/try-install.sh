#!/usr/bin/env bash
# Installs shoal in a new environment outside the checkout, and uses it there.
#
#   ci/try-install.sh dist/shoal-*.whl         with nothing on PATH, so with no compiler
#   ci/try-install.sh "git+file://$PWD"        or anything else that pip can build
#
# Set PYTHON to choose the interpreter.
set -euo pipefail
[ $# = 1 ] || { echo "usage: ci/try-install.sh WHEEL|REQUIREMENT" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/venv"
bin=$scratch/venv/bin
case $1 in
    *.whl) path=$bin ;;
    *) path=$bin:$PATH ;;
esac
PATH=$path "$bin/pip" install --quiet --disable-pip-version-check "$1"
cd "$scratch"
PATH=$bin "$bin/python" "$root/ci/smoke.py"
