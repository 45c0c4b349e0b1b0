#!/usr/bin/env bash
# Installs each Linux package outside the checkout, with no network, and runs a crash and a recovery with it. It needs
# root or sudo, and micromamba.
#   tests/packages.sh [archive] [glibc] [wheel] [npm] [cargo]      With no argument, all five.
# PACKAGES names a folder that mount-scripts/package.sh has filled. `cargo` installs the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git unshare:util-linux man:man-db zsh:zsh fish:fish node:nodejs npm:npm
need_python_venv
need_cargo
[ $# -gt 0 ] || set -- archive glibc wheel npm cargo
scratch=$(mktemp -d)
trap 'as_root rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

if [ -n "${PACKAGES:-}" ]; then cp -R "$PACKAGES" "$scratch/packages"; else mount-scripts/package.sh "$scratch/packages"; fi
old=$(realpath -m "${CARGO_TARGET_DIR:-target}/old-glibc")
if [[ $* == *glibc* ]] && [ ! -e "$old/bin/patchelf" ]; then
    micromamba create --quiet --yes --prefix "$old" --channel conda-forge sysroot_linux-64=2.17 patchelf >/dev/null
fi
if [[ $* == *cargo* ]]; then
    git clone --quiet --bare . "$scratch/crumbfs.git"
    mkdir "$scratch/cargo"
    cargo vendor --locked "$scratch/vendor" >"$scratch/cargo/config.toml" 2>/dev/null
fi

# Every process and mount ends with the namespaces.
as_root unshare --net --mount --pid --fork --kill-child --mount-proc env -i LANG=C.UTF-8 SCRATCH="$scratch" OLD="$old" \
    PATH="$(rustc --print sysroot)/bin:$(dirname "$(command -v node)"):/usr/bin:/bin" \
    PYTHON="$(python3 -c 'import sys; print(sys.executable)')" VERSION="$(cargo pkgid | sed 's/.*[#@]//')" \
    bash tests/packages/install.sh "$@"
