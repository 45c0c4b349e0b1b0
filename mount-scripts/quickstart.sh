#!/usr/bin/env bash
# Builds crumbfs and walks through a crash and a recovery in a scratch project.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git cc:build-essential
if [ ! -w /dev/fuse ]; then
    echo "This mounts, and /dev/fuse cannot be opened. Run: sudo modprobe fuse; sudo chmod 666 /dev/fuse" >&2
    echo "In a container, see docs/mounting.md. Everything but the mount works without FUSE." >&2
    exit 1
fi
if [ -z "${CRUMBFS_BINARY:-}" ]; then
    need_cargo
    echo "Building. The first time takes a few minutes."
    cargo build --release --locked --quiet
    CRUMBFS_BINARY=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/release/crumbfs
fi
PATH=$(dirname "$CRUMBFS_BINARY"):$PATH
unset CRUMBFS_DB CRUMBFS_AGENT

project=$(mktemp -d)
trap 'cd /; crumbfs unmount "$project/.crumbs" >/dev/null; rm -rf "$project"' EXIT
cd "$project"
git init -q

say() { printf '\n# %s\n' "$1"; }
show() {
    printf '$ %s\n' "$1"
    eval "$1"
}

say "Mount a store, in a scratch project."
show "crumbfs mount --foreground &"
mount_pid=$!
until [ -d .crumbs/tasks ]; do
    kill -0 "$mount_pid" 2>/dev/null || exit 1
    sleep 0.05
done

say "Make two tasks, and leave a breadcrumb. Each save is one durable transaction."
show "mkdir .crumbs/tasks/signing .crumbs/tasks/delivery"
show "echo 'Add request signing' > .crumbs/tasks/signing/task.md"
show "echo 'Test delivery' > .crumbs/tasks/delivery/task.md; echo signing > .crumbs/tasks/delivery/needs"
show "printf 'DONE: key loading\nNOW: canonical body\n' > .crumbs/tasks/signing/progress"

say "Crash."
show "kill -9 $mount_pid"
wait "$mount_pid" 2>/dev/null || true

say "Mount again. The next agent reads one file and carries on."
show "crumbfs mount"
show "cat .crumbs/resume"
show "cat .crumbs/roster"

say "Finish: the task is marked done, its keys are deleted, and it moves to the archive."
show "rm -r .crumbs/tasks/signing"
show "cat .crumbs/roster .crumbs/archive/1/status"

say "For real work:"
printf '  cargo install --locked --path %q\n  cd YOUR-PROJECT && crumbfs setup\n' "$checkout"
