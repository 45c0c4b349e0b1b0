# shellcheck shell=bash
# Installing what a script needs. The other scripts source it.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Takes PROGRAM:PACKAGE pairs, with Debian's package names, and installs those whose program is missing.
need_programs() {
    local pair missing=()
    for pair in "$@"; do
        PATH="$PATH:/usr/sbin:/sbin" command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing, as root: ${missing[*]}"
    if command -v apt-get >/dev/null; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    else
        echo "There is no apt-get here. Install your system's equivalents of those packages, then run this again." >&2
        return 1
    fi
}

need_python_venv() {
    need_programs python3:python3
    # Debian ships this module apart, in a package that has no program.
    python3 -c 'import ensurepip' 2>/dev/null || need_programs none:python3-venv
}

need_cargo() {
    PATH="$PATH:$HOME/.cargo/bin"
    command -v cargo >/dev/null && return 0
    echo "crumbfs needs Rust 1.89 or later. Install it from https://rustup.rs, then run this again." >&2
    return 1
}
