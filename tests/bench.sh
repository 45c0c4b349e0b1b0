#!/usr/bin/env bash
# Installs the peers, runs the benchmark, and redraws docs/performance.svg. It takes about 30 minutes.
# Arguments choose sections: saves locked flat shapes memory history writers peers hooks resume snapshots views walks
# appends mounts exchange upgrade board search year postgres distant fleet crowd.
# CRUMBFS_BENCH_TASKS makes the largest store of `flat` smaller than a million tasks.
# CRUMBFS_BENCH_IMPORT is the absolute path of a Beads export for `board`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git cc:build-essential task:taskwarrior npm:npm openssl:openssl python3:python3
need_cargo
tests/postgres.sh install
[ -d target/peers/node_modules/backlog.md ] || npm install --silent --prefix target/peers backlog.md
PATH=$PWD/target/peers/node_modules/.bin:$PATH

server=$(mktemp -d)
trap 'tests/postgres.sh stop "$server"; rm -rf "$server"' EXIT
export CRUMBFS_BENCH_POSTGRES_FOLDER=$server
CRUMBFS_BENCH_POSTGRES=$(tests/postgres.sh start "$server") cargo bench --locked --quiet --bench bench -- "$@"
