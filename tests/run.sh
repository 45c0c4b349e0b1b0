#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Flags go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git cc:build-essential dash:dash zsh:zsh busybox:busybox perl:perl \
    rsync:rsync patch:patch vim:vim nvim:neovim nano:nano emacs:emacs-nox python3:python3 node:nodejs \
    rg:ripgrep inotifywait:inotify-tools tmux:tmux mkfs.ext4:e2fsprogs openssl:openssl \
    setpriv:util-linux unshare:util-linux losetup:mount
need_cargo

tests/postgres.sh install

echo "On SQLite:"
cargo test --locked "$@"

echo "On PostgreSQL:"
server=$(mktemp -d)
trap 'tests/postgres.sh stop "$server"; rm -rf "$server"' EXIT
CRUMBFS_TEST_POSTGRES=$(tests/postgres.sh start "$server")
export CRUMBFS_TEST_POSTGRES
cargo test --locked --lib "$@"
# The other modules choose their own engine, and have run already.
cargo test --locked --test it "$@" -- core:: work:: cli:: tools:: docs:: agents::
