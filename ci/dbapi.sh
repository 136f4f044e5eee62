#!/usr/bin/env bash
# Installs elasticsearch-dbapi, which needs version 7 of the Elasticsearch client, where
# tests/clients/test_dbapi.py looks for it.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -d .venv/dbapi ] && exit 0
rm -rf .venv/dbapi.new
.venv/bin/python -m pip install --quiet --target .venv/dbapi.new elasticsearch-dbapi
mv .venv/dbapi.new .venv/dbapi
