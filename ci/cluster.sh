#!/usr/bin/env bash
# Runs etcd and three nodes on loopback until Ctrl-C, and then deletes their data.
#
#   ci/cluster.sh [COMMAND...]
#
# With a command, it runs that with the nodes' URLs in $SHOAL_NODES and stops when it ends. The
# nodes answer at $PORT (9201) and the two ports after it, and use others up to $PORT + 180.
set -euo pipefail
cd "$(dirname "$0")/.."

PATH=$(ci/etcd.sh):$PATH
port=${PORT:-9201}
client=http://127.0.0.1:$((port + 178))
peer=http://127.0.0.1:$((port + 179))
data=$(mktemp -d)
nodes=()

stop() {
    trap '' INT TERM
    for pid in ${nodes[@]+"${nodes[@]}"} "$etcd"; do
        kill "$pid" 2> /dev/null && wait "$pid" || true
    done
    rm -rf "$data"
}

# In process groups of their own, they are stopped in order and not all by the terminal's Ctrl-C.
set -m
etcd --name try --data-dir "$data/etcd" --auto-compaction-retention 1h \
    --listen-client-urls "$client" --advertise-client-urls "$client" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "try=$peer" \
    > "$data/etcd.log" 2>&1 &
etcd=$!
trap stop EXIT
trap 'exit 0' INT TERM
sleep 1
if ! kill -0 "$etcd" 2> /dev/null; then
    tail -n 1 "$data/etcd.log" >&2
    echo "etcd did not start. If a port is taken, set PORT to another than $port." >&2
    exit 1
fi

urls=()
for n in 1 2 3; do
    mkfifo "$data/greeting$n"
    .venv/bin/shoal serve "$data/n$n" --port $((port + n - 1)) --etcd "$client" --cluster demo \
        > "$data/greeting$n" &
    nodes+=($!)
    read -r greeting < "$data/greeting$n"
    urls+=("${greeting##* }")
    echo "n$n answers at ${greeting##* } (process $!)"
done
set +m

if [ $# -gt 0 ]; then
    SHOAL_NODES=${urls[*]} "$@"
else
    echo "Try: curl '${urls[0]}/_cat/nodes?v', and kill -9 a node. Ctrl-C stops all."
    wait "$etcd"
fi
