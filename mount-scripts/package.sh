#!/usr/bin/env bash
# Builds this system's packages into DIR: an archive, a wheel, and an npm tarball. It needs Rust, Python and npm, and
# installs its other tools under target/package.
#   mount-scripts/package.sh DIR
set -euo pipefail
if [ $# -ne 1 ] || [[ $1 == -* ]]; then echo "usage: mount-scripts/package.sh DIR" >&2 && exit 2; fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh
need_cargo

system=$(rustc --print host-tuple)
cpu=x64
[[ $system != aarch64-* ]] || cpu=arm64
python=python3 programs=bin binary=crumbfs format=gztar tools=(maturin==1.17.2 wheel==0.45.1) options=()
case $system in
x86_64-unknown-linux-gnu | aarch64-unknown-linux-gnu)
    need_programs cc:build-essential node:nodejs npm:npm
    need_python_venv
    # Zig links against glibc 2.17, and maturin checks that nothing newer is needed.
    platform=linux-$cpu tools+=(ziglang==0.17.1) options=(--zig --compatibility manylinux2014)
    ;;
*-apple-darwin) platform=darwin-$cpu ;;
x86_64-pc-windows-msvc)
    platform=win32-x64 python=python programs=Scripts binary=crumbfs.exe format=zip
    # Otherwise it needs the Visual C++ runtime, which Windows does not come with.
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS='-C target-feature=+crt-static'
    ;;
*) echo "There are no packages for $system. Use: cargo install --locked --path ." >&2 && exit 1 ;;
esac

mkdir -p "${CARGO_TARGET_DIR:-target}"
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

[ -d "$target/package/$programs" ] || "$python" -m venv "$target/package"
"$target/package/$programs/python" -m pip install --quiet --disable-pip-version-check "${tools[@]}"
cargo install --quiet --locked --root "$target/package" --features cli cargo-about@0.9.3
PATH=$target/package/$programs:$target/package/bin:$PATH
maturin build --locked --release --bindings bin --target "$system" ${options[@]+"${options[@]}"} --out "$stage/wheel"
crumbfs=$target/$system/release/$binary
version=$("$crumbfs" --version | cut -d' ' -f2)

notices=$stage/THIRD-PARTY-LICENSES.txt
cargo fetch --quiet --locked
cargo about generate --frozen --fail --target "$system" --config mount-scripts/notices/about.toml \
    --output-file "$notices" mount-scripts/notices/notices.hbs
cp src/web/assets/vendor/idiomorph/LICENSE.txt "$stage/LICENSE-idiomorph"
licences=(LICENSE "$notices" "$stage/LICENSE-idiomorph")

wheel unpack "$stage"/wheel/*.whl --dest "$stage/unpacked" >/dev/null
cp "${licences[@]}" "$stage"/unpacked/*/*.dist-info/
wheel pack "$stage"/unpacked/* --dest-dir "$out" >/dev/null

# The archive is laid out to be unpacked over ~/.local or /usr/local.
name=crumbfs-$version-$system
share=$stage/$name/share
mkdir -p "$stage/$name/bin" "$share"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/crumbfs}
cp "$crumbfs" "$stage/$name/bin/"
cp -R README.md "${licences[@]}" docs "$share/doc/crumbfs/"
"$crumbfs" man >"$share/man/man1/crumbfs.1"
"$crumbfs" completions bash >"$share/bash-completion/completions/crumbfs"
"$crumbfs" completions zsh >"$share/zsh/site-functions/_crumbfs"
"$crumbfs" completions fish >"$share/fish/vendor_completions.d/crumbfs.fish"
"$crumbfs" completions powershell >"$share/doc/crumbfs/completions.ps1"
"$python" -c 'import shutil, sys; shutil.make_archive(*sys.argv[1:], owner="root", group="root")' "$out/$name" "$format" "$stage" "$name"

mkdir -p "$stage/npm/bin"
cp README.md "${licences[@]}" "$stage/npm/"
cp "$crumbfs" "$stage/npm/bin/"
cargo metadata --locked --no-deps --format-version 1 | node mount-scripts/npm/manifest.js "$platform" "$binary" >"$stage/npm/package.json"
tarball=$(cd "$stage" && npm pack --silent ./npm)
mv "$stage/$tarball" "$out/crumbfs-$platform-$version.tgz"

ls "$out"/crumbfs-*
