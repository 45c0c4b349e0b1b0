#!/usr/bin/env bash
# The part of tests/packages.sh that runs with no network. Each way of installing gets an empty home folder.
set -euo pipefail
packages=$SCRATCH/packages

is_binary() { [ "$(head -c 4 "$(command -v crumbfs)")" = $'\x7fELF' ]; }

# It takes the folder that the package has put its licences in.
has_notices() { grep -q '^rusqlite ' "$1/THIRD-PARTY-LICENSES.txt" && [ -s "$1/LICENSE" ]; }

# Setup, a breadcrumb, a killed mount, and the next session's resume through the hook that setup installed.
main_job() {
    [ "$(crumbfs --version)" = "crumbfs $VERSION" ]
    git init -q project && cd project && touch CLAUDE.md
    crumbfs setup >/dev/null
    is_binary
    mkdir .crumbs/tasks/signing
    echo 'NOW: canonical body' >.crumbs/tasks/signing/progress
    crumbfs unmount >/dev/null
    crumbfs mount --foreground >/dev/null &
    until [ -d .crumbs/tasks ]; do kill -0 $! && sleep 0.05; done
    kill -9 $!
    wait $! 2>/dev/null || true
    hook=$(node -p 'require("./.claude/settings.json").hooks.SessionStart[0].hooks[0].command')
    [[ $(echo '{"session_id": "next"}' | sh -c "$hook") == *'NOW: canonical body'* ]]
    rm -r .crumbs/tasks/signing
    [ "$(cat .crumbs/archive/1/status)" = "done" ]
    crumbfs setup --remove >/dev/null
    [ "$(ls -A)" = $'.git\nCLAUDE.md' ]
}

unpack() { mkdir ~/.local && tar -xf "$packages"/crumbfs-*.tar.gz --strip-components 1 -C ~/.local; }

by_archive() {
    unpack
    has_notices ~/.local/share/doc/crumbfs
    [[ $(man crumbfs) == *'crumbfs setup'* ]]
    bash -c '. ~/.local/share/bash-completion/completions/crumbfs && complete -p crumbfs' >/dev/null
    zsh -n ~/.local/share/zsh/site-functions/_crumbfs
    [[ $(fish -c 'complete -C "crumbfs setu"') == setup* ]]
}

# The same binary, loaded by the real glibc 2.17.
by_glibc() {
    local lib=$OLD/x86_64-conda-linux-gnu/sysroot/lib64
    unpack
    "$OLD/bin/patchelf" --set-interpreter "$lib/ld-2.17.so" --force-rpath --set-rpath "$lib" ~/.local/bin/crumbfs
    [[ $(LD_TRACE_LOADED_OBJECTS=1 crumbfs) == *"libc.so.6 => $lib/"* ]]
}

# As pipx does it.
by_wheel() {
    "$PYTHON" -m venv ~/venv
    ~/venv/bin/pip install --quiet --disable-pip-version-check --no-index --find-links "$packages" crumbfs
    has_notices ~/venv/lib/*/site-packages/crumbfs-*.dist-info
    mkdir -p ~/.local/bin && ln -s ~/venv/bin/crumbfs ~/.local/bin/
}

# The second time is an upgrade.
by_npm() {
    for _ in 1 2; do npm install --global --offline --silent --ignore-scripts --prefix ~/.local "$packages"/crumbfs-*.tgz; done
    has_notices ~/.local/lib/node_modules/crumbFS
    [ "$(npm ls --global --all --parseable --prefix ~/.local | grep -c node_modules)" = 1 ]
}

by_cargo() { CARGO_HOME=$SCRATCH/cargo cargo install --quiet --locked --root ~/.local --git "file://$SCRATCH/crumbfs.git"; }

try() {
    (
        export HOME=$SCRATCH/home-$1
        PATH=$HOME/.local/bin:$PATH
        mkdir "$HOME" && cd "$HOME"
        git config --global safe.directory '*'
        "by_$1"
        main_job
    )
    echo "$1: passed"
}

set -E && trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
for way in "$@"; do try "$way"; done
