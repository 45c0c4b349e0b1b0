#!/usr/bin/env bash
# Records what a release does and writes: tests/frozen/freeze.sh BINARY FORMAT. It needs root.
# It adds only the files that tests/frozen/FORMAT lacks, because a released file may never change.
# Before you run it, put the steps to record in FORMAT/session.txt; tests/it/contract.rs explains them,
# and which of the recorded lines to delete afterwards.
set -euo pipefail
frozen=$(cd "$(dirname "$0")" && pwd)
out=$frozen/$2

# Namespaces of its own keep this machine's name and paths out of the data.
if [ -z "${FREEZE_BINARY:-}" ]; then
    FREEZE_BINARY=$(realpath "$1") exec unshare --mount --uts "$frozen/freeze.sh" "$@"
fi
hostname laptop
mount -t tmpfs frozen /srv
mkdir -p /srv/bin "$out"
cp "$FREEZE_BINARY" /srv/bin/crumbfs
unset CRUMBFS_DB CRUMBFS_AGENT
export PATH=/srv/bin:$PATH USER=agent TZ=UTC GIT_CONFIG_GLOBAL=/srv/gitconfig

new_project() {
    mkdir "/srv/$1"
    cd "/srv/$1"
    git init -q -b main
}

fill() {
    crumbfs init
    crumbfs add 'Old work' --alias old
    crumbfs write tasks/old/progress 'DONE: all of it'
    crumbfs archive old
    crumbfs add 'Add request signing' --alias signing -e 90 -p high --labels api,auth --type feature
    crumbfs add 'Test delivery' --needs signing --related old --defer-until 2099-01-31 --sequence 5
    crumbfs mkdir tasks/dated
    printf -- '---\r\nEstimate: 90\r\ndue: 2099/01/31\r\nparent: 3\r\n---\r\n# Dated\r\n' | crumbfs write tasks/dated/task.md
    crumbfs mkdir tasks/vague
    printf -- '---\ndue: tomorrow\n---\nVague\n' | crumbfs write tasks/vague/task.md
    crumbfs write tasks/vague/status 'Blocked: on the vendor'
    crumbfs claim signing --as Zoë --lease 30m
    printf 'DONE: keys\nNOW: body\n' | crumbfs write tasks/signing/progress
    crumbfs append tasks/signing/notes 'HMAC, not RSA'
    printf '\xff\x00' | crumbfs write context/binary
    crumbfs write context/secret hunter2
    crumbfs purge context/secret
    crumbfs write context/undone x
    crumbfs undo
    crumbfs remember 'The vendor signs before it compresses'
    crumbfs config grace 20m
    crumbfs add 'Due by a flag' --due 2099-02-01
    echo '{"session_id":"frozen"}' | crumbfs hook tool claude
}

dump() {
    crumbfs mount
    (cd .crumbs && "$frozen/dump.sh") >"$out/$1"
    crumbfs unmount
}

freeze_sqlite() (
    new_project project
    fill
    crumbfs backup "$out/store.db"
    crumbfs export "$out/export.jsonl"
    dump tree.txt
)

freeze_postgres() (
    mkdir /srv/server
    CRUMBFS_DB=$("$frozen/../postgres.sh" start /srv/server)
    export CRUMBFS_DB
    trap '"$frozen/../postgres.sh" stop /srv/server' EXIT
    new_project fleet
    fill
    crumbfs write tasks/signing/progress~ 'a scratch file'
    crumbfs write tasks/signing/estimate 'a refused draft' || true
    dump postgres.txt
    pg_dump "$CRUMBFS_DB" --schema crumbfs --no-owner | grep -vE '^(--|\\(un)?restrict |$)' >"$out/postgres.sql"
)

# Two replicas, with changes that they made at the same time.
freeze_remote() (
    git init -q --bare /srv/remote.git
    new_project one
    fill
    crumbfs push /srv/remote.git
    new_project two
    crumbfs pull /srv/remote.git
    crumbfs add 'From the second clone'
    for clone in one two one; do
        cd "/srv/$clone"
        crumbfs append tasks/signing/notes "from $clone"
        crumbfs write context/contested "from $clone"
    done
    crumbfs sync /srv/remote.git
    cd /srv/two
    crumbfs sync /srv/remote.git
    git -C /srv/remote.git bundle create -q "$out/remote.bundle" refs/crumbfs/log
    new_project three
    crumbfs pull /srv/remote.git
    dump remote.txt
)

[ -e "$out/store.db" ] || freeze_sqlite >/dev/null
[ -e "$out/postgres.sql" ] || freeze_postgres >/dev/null
[ -e "$out/remote.bundle" ] || freeze_remote >/dev/null
if [ ! -e "$out/interface.json" ]; then
    cd "$frozen"
    CRUMBFS_TEST_BINARY=/srv/bin/crumbfs CRUMBFS_TEST_RECORD=$out \
        cargo test --locked --test it -- contract::every_released_command contract::every_released_session_gives
fi
