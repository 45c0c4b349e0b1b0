#!/usr/bin/env bash
# Builds crumbfs for macOS and Windows on Linux, and runs the Windows build under Wine. It installs what it needs under
# target/platforms, and needs micromamba, and root or sudo for Debian's packages.
#   tests/platforms.sh [check] [macos] [arm] [windows]      With no argument, all four. `check` only lints and type-checks.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

MAC=aarch64-apple-darwin MSVC=x86_64-pc-windows-msvc MINGW=x86_64-pc-windows-gnu
INTEL_MAC=x86_64-apple-darwin ARM_LINUX=aarch64-unknown-linux-gnu
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
tools=$target/platforms

# rustup may not be able to fetch a target, so this comes from conda-forge. Other targets are built from its source.
if [ ! -e "$tools/rust/bin/actionlint" ]; then
    command -v micromamba >/dev/null || { echo "This needs micromamba. See https://mamba.readthedocs.io." >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$tools/rust" --channel conda-forge --no-deps actionlint=1.7.12 \
        {rust,rust-src,rust-std-x86_64-unknown-linux-gnu,"rust-std-$MAC","rust-std-$MSVC"}=1.96.0 >/dev/null
fi

cross() {
    PATH=$tools/rust/bin:$tools/zig/bin:$PATH CARGO_TARGET_DIR=$tools/build CARGO_PROFILE_DEV_DEBUG=false cargo "$@"
}

# No C is compiled, so this needs no SDK: SQLite is looked for instead of built, and ring's build script is left out.
run_check() {
    local system options=()
    for system in "$MAC" "$MSVC"; do
        options+=(--target "$system" --config "target.$system.ring_core_0_17_14_.built=\"no\"")
    done
    LIBSQLITE3_SYS_USE_PKG_CONFIG=1 cross clippy --locked "${options[@]}" "$@" -- -D warnings
}

# It takes a target, and then cargo's options.
link_for() {
    need_programs file:file
    need_python_venv
    if [ ! -e "$tools/zig/bin/cargo-zigbuild" ]; then
        python3 -m venv "$tools/zig"
        "$tools/zig/bin/pip" install --quiet ziglang==0.17.1 cargo-zigbuild==0.24.1
    fi
    local standard_library=()
    [ -d "$tools/rust/lib/rustlib/$1" ] || standard_library=(-Zbuild-std)
    RUSTC_BOOTSTRAP=1 cross zigbuild --locked "${standard_library[@]}" --target "$@"
    file "$tools/build/$1/debug/crumbfs"
}

# The PostgreSQL feature links with frameworks that only Apple's SDK has.
run_macos() {
    link_for "$MAC" --no-default-features --features fuse,mcp,web | grep 'Mach-O 64-bit arm64'
    link_for "$INTEL_MAC" --no-default-features --features fuse,mcp,web | grep 'Mach-O 64-bit x86_64'
}

start_wine() {
    need_programs x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32 wine:wine git:git
    scratch=$(mktemp -d)
    export GIT_BRIDGE=$scratch/git WINEPREFIX=$scratch/wine WINEPATH=Z:$scratch WINEDEBUG=-all LC_ALL=C.UTF-8
    export WINEDLLOVERRIDES='mscoree,mshtml=' CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine RUSTC_BOOTSTRAP=1
    trap 'wineserver --kill || true; rm -rf "$scratch"' EXIT
    mkdir -p "$WINEPREFIX" "$GIT_BRIDGE" "$scratch/temp"
    wineserver --persistent
    wine wineboot --init >/dev/null 2>&1
    # git knows nothing of drive C:.
    wine reg add 'HKCU\Environment' /f /v TMP /d "Z:${scratch//\//\\}\\temp" >/dev/null
    local compile=(x86_64-w64-mingw32-gcc -Wall -Wextra -Werror)
    "${compile[@]}" -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" tests/platforms/random.c
    "${compile[@]}" -municode -o "$scratch/git.exe" tests/platforms/git.c
    cp tests/platforms/git.sh "$GIT_BRIDGE/"
}

# `FROM TO`, each a command that runs crumbfs. What one has made must read the same with the other.
hand_over() (
    cd "$(mktemp -d -p "$scratch")"
    unset CRUMBFS_DB CRUMBFS_AGENT
    git init -q --bare remote.git
    for clone in made by-store by-export by-remote; do git clone -q remote.git "$clone" 2>/dev/null; done
    cd made
    "$1" init && "$1" add 'Größe ✓' --estimate 1h && "$1" note 1 'Use HMAC' && "$1" write tasks/1/progress 'NOW: body'
    "$1" remember 'Sign first' && "$1" export ../all.jsonl && "$1" push && "$1" backup ../copy.db
    files=(roster tasks/1/{task.md,notes,progress} memory/MEMORY.md)
    "$1" cat "${files[@]}" >../expected
    cd ../by-store && mkdir .git/crumbfs && cp ../copy.db .git/crumbfs/store.db
    cd ../by-export && "$2" init && "$2" import ../all.jsonl
    cd ../by-remote && "$2" pull
    for clone in by-store by-export by-remote; do
        cd "../$clone"
        "$2" cat "${files[@]}" | cmp ../expected
        "$2" add More
    done
)

on_linux() { "$target/debug/crumbfs" "$@"; }
on_windows() { wine "$tools/build/$MINGW/debug/crumbfs.exe" "$@" </dev/null; }

run_windows() (
    need_cargo
    cargo build --locked
    start_wine
    cross test --locked -Zbuild-std --target "$MINGW" --no-fail-fast --lib --test portable
    hand_over on_linux on_windows >/dev/null
    hand_over on_windows on_linux >/dev/null
    echo "A store, an export and a remote of each system open on the other."
)

[ $# -gt 0 ] || set -- check macos arm windows
for run in "$@"; do
    case $run in
    check) run_check --lib && "$tools/rust/bin/actionlint" ;;
    macos) run_check --lib --profile test && run_check --test portable && run_macos ;;
    arm) link_for "$ARM_LINUX" | grep 'ARM aarch64' ;;
    windows) run_windows ;;
    *) echo "usage: tests/platforms.sh [check] [macos] [arm] [windows]" >&2 && exit 2 ;;
    esac
done
