#!/usr/bin/env bash
# Installs what the tests need, and runs all that this user can. It ends by naming any that it left out.
#   tests/run.sh [--all] [--long] [FILTER...]
# With --all it fails instead of leaving a test out. With --long it also repeats the slowest tests on PostgreSQL.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

must_run_all=false
if [ "${1:-}" = --all ]; then must_run_all=true && shift; fi
slowest=(resume_fits_a_hooks histories:: three_replicas_with tools:: drill:: docs::)
if [ "${1:-}" = --long ]; then slowest=() && shift; fi

# PROGRAM:PACKAGE, and then parts of the names of the tests that need it.
tools=(
    "dash:dash dash_" "zsh:zsh zsh_" "busybox:busybox busybox_ a_refused_removal" "perl:perl perl_"
    "rsync:rsync rsync_ copies_of_the_tree" "patch:patch patch_" "vim:vim ::vim_" "nvim:neovim nvim_"
    "nano:nano nano_" "tmux:tmux nano_" "emacs:emacs-nox emacs_" "rg:ripgrep searchers_" "git-lfs:git-lfs with_lfs"
    "npm:npm npm_" "node:nodejs node opencode_plugin is_named_in_errors passes_the_size_check" "inotifywait:inotify-tools ::watching::"
)
needs_postgres=(postgres)
needs_namespaces=(works_without_fuse a_sandbox_makes_read_only sandboxed_ cannot_be_upgraded)
# The tests that mount nothing.
needs_no_mount=(
    layers:: cli:: mcp:: agents::a_hook_never_fails setup:: contract::every_released_command
    contract::the_released_sessions_run docs::the_reference exchange::a_dry_run postgres::export_and_import
    sync::remotes::a_push_url sync::a_missing_remote sync::a_sync_that_is_killed sync::clones_that_race sync::separately_created
    upgrades::a_format_that upgrades::a_store_in_which upgrades::an_upgraded_store
    upgrades::the_first_command
)

skips=() left_out=()
leave_out() {
    left_out+=("$1")
    for name in "${@:2}"; do skips+=(--skip "$name"); done
}

can_be_root() { [ "$(id -u)" -eq 0 ] || sudo -n true 2>/dev/null; }

if can_be_root; then
    need_programs fusermount3:fuse3 git:git cc:build-essential python3:python3 mkfs.ext4:e2fsprogs openssl:openssl \
        bindfs:bindfs setpriv:util-linux unshare:util-linux losetup:mount "${tools[@]%% *}"
    tests/postgres.sh install
    include=(--include-ignored)
else
    for program in git cc python3; do
        command -v "$program" >/dev/null || { echo "The tests need $program, and installing it needs root." >&2 && exit 1; }
    done
    include=()
    leave_out "power cuts, a full disk and other users, which need root; they are marked so above"
fi
need_cargo

for tool in "${tools[@]}"; do
    read -ra words <<<"$tool"
    command -v "${words[0]%:*}" >/dev/null || leave_out "those that use ${words[0]%:*}; install ${words[0]#*:}" "${words[@]:1}"
done
unshare -rm true 2>/dev/null || leave_out "sandboxes, which need user namespaces" "${needs_namespaces[@]}"
has_postgres=true
if ! tests/postgres.sh check; then
    has_postgres=false
    leave_out "all on PostgreSQL; install postgresql, pgbouncer and openssl" "${needs_postgres[@]}"
fi
can_mount=true
if [ ! -w /dev/fuse ] || ! command -v fusermount3 >/dev/null; then
    can_mount=false
    leave_out "all that mount; install fuse3, and as root run: chmod 666 /dev/fuse" a_live_session_keeps
fi
if $must_run_all && [ ${#left_out[@]} -gt 0 ]; then
    printf 'These tests cannot run: %s\n' "${left_out[@]}" >&2
    exit 1
fi

# Runs the integration tests whose names match.
integration() {
    if $can_mount; then
        cargo test --locked --test it -- "${include[@]}" "${skips[@]}" "$@"
    else
        cargo test --locked --test it -- "${skips[@]}" "${needs_no_mount[@]}"
    fi
}

cargo test --locked --no-run --lib --test it --test portable
echo "On SQLite:"
if $can_mount; then
    cargo test --locked --lib -- --include-ignored "$@"
else
    cargo test --locked --lib -- "$@"
fi
integration "$@"
cargo test --locked --test portable -- "${skips[@]}" "$@"

if $has_postgres; then
    echo "On PostgreSQL:"
    server=$(mktemp -d)
    trap 'tests/postgres.sh stop "$server"; rm -rf "$server"' EXIT
    CRUMBFS_TEST_POSTGRES=$(tests/postgres.sh start "$server")
    export CRUMBFS_TEST_POSTGRES
    [ $# -gt 0 ] || for name in "${slowest[@]}"; do skips+=(--skip "$name"); done
    # The tests of snapshots use no store.
    cargo test --locked --lib -- "${skips[@]}" --skip work::tests:: "$@"
    # The other modules choose their own engine, and have run already.
    [ $# -gt 0 ] || set -- core:: work:: lead:: cli:: mcp:: conformance:: tools:: docs:: agents:: sessions:: unmounted:: drill:: resume:: races:: landing::records
    integration "$@"
fi

[ ${#left_out[@]} -eq 0 ] || printf 'Not run: %s\n' "${left_out[@]}"
