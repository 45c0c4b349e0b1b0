#!/usr/bin/env bash
# Runs real agent hosts with crumbfs set up, against a mock model. It needs root or sudo, and Node.js 20.
#   tests/hosts.sh [--short] [HOST...] [-k PATTERN]     --short runs the main tests, on Claude Code and Codex.
# CRUMBFS names the binary to test; the default is a debug build. KEEP=1 keeps the projects, in /var/tmp.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

declare -A packages=(
    [claude]=@anthropic-ai/claude-code@2.1.358
    [codex]=@openai/codex@0.177.3
    [gemini]=@google/gemini-cli@0.72.0
    [opencode]=opencode-ai@1.19.5
)

short='' hosts=()
if [ "${1:-}" = --short ]; then short=1 && shift; fi
while [ -n "${1:-}" ] && [ -n "${packages[$1]:-}" ]; do hosts+=("$1") && shift; done
if [ ${#hosts[@]} -eq 0 ]; then
    hosts=(claude codex)
    [ -n "$short" ] || hosts+=(gemini opencode)
fi

need_programs fusermount3:fuse3 git:git python3:python3 ip:iproute2 unshare:util-linux bwrap:bubblewrap socat:socat \
    pgrep:procps rg:ripgrep tmux:tmux node:nodejs npm:npm
if [ -z "${CRUMBFS:-}" ]; then
    need_cargo
    cargo build --locked
    CRUMBFS=${CARGO_TARGET_DIR:-target}/debug/crumbfs
fi
installed=$(realpath -m "${CARGO_TARGET_DIR:-target}/hosts")
programs=$(dirname "$(command -v node)")
# A test of Codex has it take over from Claude Code.
for host in claude "${hosts[@]}"; do
    folder=$installed/$host-${packages[$host]##*@}
    [ -e "$folder/node_modules/.bin/$host" ] || npm install --silent --no-audit --no-fund --prefix "$folder" "${packages[$host]}"
    programs=$folder/node_modules/.bin:$programs
done

# The hosts get no network but loopback, and nothing of this environment. Every process and mount ends with the
# namespaces.
python=$(python3 -c 'import sys; print(sys.executable)')
as_root unshare --net --mount --pid --fork --kill-child --mount-proc \
    env -i PATH="$programs:/usr/sbin:/usr/bin:/sbin:/bin" LANG=C.UTF-8 CRUMBFS="$(realpath "$CRUMBFS")" \
    HOSTS="${hosts[*]}" SHORT="$short" KEEP="${KEEP:-}" \
    sh -c 'ip link set lo up && "$@"' sh "$python" -B -m unittest discover -v -s tests/hosts "$@"
