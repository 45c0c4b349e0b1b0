#!/usr/bin/env bash
# Installs what the tests need, and runs them all. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git cc:build-essential dash:dash zsh:zsh busybox:busybox perl:perl \
    rsync:rsync patch:patch vim:vim nvim:neovim nano:nano emacs:emacs-nox python3:python3 node:nodejs \
    rg:ripgrep inotifywait:inotify-tools tmux:tmux mkfs.ext4:e2fsprogs
need_cargo

cargo test --locked "$@"
