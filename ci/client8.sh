#!/usr/bin/env bash
# Installs version 8 of the Elasticsearch client, and the Django packages that need it, where
# tests/clients/test_django.py looks for them.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -d .venv/client8 ] && exit 0
rm -rf .venv/client8.new
.venv/bin/python -m pip install --quiet --target .venv/client8.new \
    'django>=5,<6' 'django-elasticsearch-dsl==8.2' 'elasticsearch>=8,<9'
mv .venv/client8.new .venv/client8
