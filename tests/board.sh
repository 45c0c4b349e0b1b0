#!/usr/bin/env bash
# Tests the board's real pages in Chromium, on SQLite and then on PostgreSQL.
#   tests/board.sh [-k PATTERN]      or, to draw docs/board.png anew,      tests/board.sh --screenshot
# CRUMBFS names the binary to test; the default is a debug build.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs chromium:chromium git:git node:nodejs npm:npm openssl:openssl
need_python_venv
if [ -z "${CRUMBFS:-}" ]; then
    need_cargo
    cargo build --locked
    CRUMBFS=${CARGO_TARGET_DIR:-target}/debug/crumbfs
fi
tools=$(realpath -m "${CARGO_TARGET_DIR:-target}/board")
[ -e "$tools/bin/playwright" ] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet playwright==1.66.1; }
[ -e "$tools/node_modules/axe-core" ] || npm install --silent --no-audit --no-fund --prefix "$tools" axe-core@4.14.1
CRUMBFS=$(realpath "$CRUMBFS")
export CRUMBFS AXE=$tools/node_modules/axe-core/axe.min.js

[ "${1:-}" != --screenshot ] || exec "$tools/bin/python" -B tests/board/scene.py docs/board.png
"$tools/bin/python" -B -m unittest discover -v -s tests/board "$@"

tests/postgres.sh install
server=$(mktemp -d)
trap 'tests/postgres.sh stop "$server"; rm -rf "$server"' EXIT
CRUMBFS_TEST_POSTGRES=$(tests/postgres.sh start "$server") PYTHONPATH=tests/board \
    "$tools/bin/python" -B -m unittest -v test_jobs test_overviews.Outages test_overviews.Activity "$@"
