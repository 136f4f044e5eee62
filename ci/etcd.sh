#!/usr/bin/env bash
# Prints the folder that holds etcd: the one on PATH, or else that of Debian's package, which it
# unpacks into .tools/. Where neither can be had it says so, and fails.
set -euo pipefail
cd "$(dirname "$0")/.."

if found=$(command -v etcd); then
    dirname "$found"
    exit
fi

unpack() {
    local scratch=$1
    # Lists of our own, since the system's may be empty and only root can update them.
    local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache")
    mkdir -p "$scratch/lists/partial" "$scratch/cache" && cd "$scratch" &&
        { apt-get -qq download etcd-server || { "${apt[@]}" update && "${apt[@]}" download etcd-server; }; } &&
        dpkg-deb --extract etcd-server_*.deb files
}

tools=$PWD/.tools/etcd
if [ ! -x "$tools/etcd" ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    if ! (unpack "$scratch") > "$scratch/log" 2>&1; then
        tail -n 3 "$scratch/log" >&2
        echo "There is no etcd on PATH, and Debian's etcd-server could not be fetched." >&2
        exit 1
    fi
    mkdir -p "$tools"
    mv "$scratch/files/usr/bin/etcd" "$tools/etcd"
fi
echo "$tools"
