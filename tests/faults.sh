#!/usr/bin/env bash
# The long fault runs: tests/faults.sh [kills] [cuts] [races] [fleet] [queue] [fsx] [fuzz]. With no argument, all seven.
# The variables below size them: kills, power cuts, rounds of each race, a fleet's tasks, and a run's tasks and kills.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

need_programs fusermount3:fuse3 git:git c++:build-essential python3:python3 mkfs.ext4:e2fsprogs bindfs:bindfs
need_cargo
PATH="$PATH:$PWD/target/tools/bin"
export CRUMBFS_TEST_KILLS=${CRUMBFS_TEST_KILLS:-1000} CRUMBFS_TEST_CUTS=${CRUMBFS_TEST_CUTS:-100}
export CRUMBFS_TEST_ROUNDS=${CRUMBFS_TEST_ROUNDS:-500} CRUMBFS_TEST_BACKLOG=${CRUMBFS_TEST_BACKLOG:-1000}
export CRUMBFS_TEST_QUEUE=${CRUMBFS_TEST_QUEUE:-100} CRUMBFS_TEST_QUEUE_KILLS=${CRUMBFS_TEST_QUEUE_KILLS:-20}
export CRUMBFS_TEST_SEED=${CRUMBFS_TEST_SEED:-$((RANDOM + 1))}
echo "CRUMBFS_TEST_SEED=$CRUMBFS_TEST_SEED"

need_crate() {
    command -v "$1" >/dev/null || cargo install --locked --debug --root target/tools "$1"
}

crashes() {
    cargo test --locked --test it -- --include-ignored --nocapture --test-threads 1 "$1"
}

run_fsx() (
    need_crate fsx
    cargo build --locked
    crumbfs=$PWD/target/debug/crumbfs scratch=$(mktemp -d)
    unset CRUMBFS_DB
    cd "$scratch"
    trap '"$crumbfs" unmount "$scratch/.crumbs" && rm -rf "$scratch"' EXIT
    "$crumbfs" mount "$scratch/.crumbs"
    # A file under direct I/O cannot be mapped shared.
    printf '%s\n' 'flen = 65536' '[weights]' 'mapread = 0' 'mapwrite = 0' 'close_open = 1' 'fsync = 1' >fsx.toml
    fsx -f fsx.toml -N "${CRUMBFS_TEST_FSX_OPERATIONS:-20000}" -S "$CRUMBFS_TEST_SEED" -P . .crumbs/context/fsx
)

run_fuzz() {
    need_crate cargo-fuzz
    mkdir -p tests/fuzz/corpus
    cp tests/fuzz/manifest.toml tests/fuzz/Cargo.toml
    cargo fuzz run --fuzz-dir tests/fuzz --dev --sanitizer none parsers tests/fuzz/corpus tests/fuzz/seeds -- \
        -max_total_time="${CRUMBFS_TEST_FUZZ_SECONDS:-60}" -max_len=512 -timeout=10 -seed="$CRUMBFS_TEST_SEED" \
        -verbosity=0 -print_final_stats=1
}

[ $# -gt 0 ] || set -- kills cuts races fleet queue fsx fuzz
for run in "$@"; do
    case $run in
    kills) crashes faults::crashes::killing ;;
    cuts) crashes power_cut ;;
    races) crashes faults::races && crashes life::losing ;;
    fleet) tests/postgres.sh install && crashes a_fleet_drains ;;
    queue) tests/postgres.sh install && crashes running::soak ;;
    fsx) run_fsx ;;
    fuzz) run_fuzz ;;
    *) echo "usage: tests/faults.sh [kills] [cuts] [races] [fleet] [queue] [fsx] [fuzz]" >&2 && exit 2 ;;
    esac
done
