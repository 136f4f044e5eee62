#!/usr/bin/env bash
# Runs the parity and conformance suites against a throwaway server, and fails when a case or a
# section fails that ci/known-failures.txt does not list.
#
#   ci/shared-suites.sh [--update]      --update writes that list anew
#
# The suites are not part of the project. They are looked for in $SHOAL_SHARED or ../shared, and
# without them this only warns.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

suites=${SHOAL_SHARED:-../shared}
known=ci/known-failures.txt
if [ ! -d "$suites/conformance" ] || [ ! -d "$suites/parity" ]; then
    echo "WARNING: the parity and conformance suites were NOT RUN: they are not in $suites." >&2
    echo "WARNING: set SHOAL_SHARED to the folder that holds parity/ and conformance/." >&2
    # A place that was named must exist.
    [ -z "${SHOAL_SHARED:-}" ]
    exit
fi

scratch=$(mktemp -d)
mkfifo "$scratch/greeting"
.venv/bin/shoal serve "$scratch/data" --port 0 > "$scratch/greeting" &
server=$!
trap 'kill "$server" 2> /dev/null && wait "$server"; rm -rf "$scratch"' EXIT
read -r greeting < "$scratch/greeting"
url=${greeting##* }

# Each exits with 1 when anything fails, so its last line is what shows that it ran to the end.
run() {
    local report=$scratch/$1
    shift
    .venv/bin/python "$@" > "$report" || true
    tail -n 1 "$report" | grep -Eq '^[1-9][0-9]* passed' || { cat "$report"; exit 1; }
    grep -v '^FAIL ' "$report"
}
run parity "$suites/parity/replay.py" check "$url" "$suites"/parity/cases/*.http
run conformance "$suites/conformance/run.py" "$url"

{
    sed -n 's/^FAIL \([^:]*\):.*/parity :: \1/p' "$scratch/parity"
    awk -F ' :: ' '/^FAIL / { print substr($1, 6) " :: " $2 }' "$scratch/conformance"
} | sort -u > "$scratch/failures"

if [ "${1:-}" = --update ]; then
    cp "$scratch/failures" "$known"
    exit 0
fi
if fixed=$(comm -13 "$scratch/failures" "$known") && [ -n "$fixed" ]; then
    printf '\nThese pass now; run %s --update to keep it so:\n%s\n' "$0" "$fixed"
fi
if broken=$(comm -23 "$scratch/failures" "$known") && [ -n "$broken" ]; then
    printf '\nThese have stopped passing:\n'
    grep -hF "${broken//parity :: /FAIL }" "$scratch/parity" "$scratch/conformance"
    exit 1
fi

# Through each node of a cluster, where replicas make green what one node reports as yellow.
PORT=${PORT:-19401} ci/cluster.sh bash -c '
    for node in $SHOAL_NODES; do
        .venv/bin/python "$0/replay.py" check "$node" "$0"/cases/*.http || true
    done' "$suites/parity" > "$scratch/cluster"
[ "$(grep -Ec '^[1-9][0-9]* passed' "$scratch/cluster")" = 3 ] || { cat "$scratch/cluster"; exit 1; }
if grep '^FAIL ' "$scratch/cluster" | grep -v "expected 'yellow', got 'green'" |
    grep -vF -f <(sed -n 's/^parity :: \(.*\)/FAIL \1:/p' "$known"); then
    echo "These parity cases pass on one node, and fail on three."
    exit 1
fi
echo "The parity cases get the same answers through each node of three."
