#!/usr/bin/env bash
# Run in a mount, it prints every stored file and every version. Each format's tree.txt is its output from
# the release that wrote that store, and none of a released format's files may ever change.
# `due` and `verify` are left out: `task.md` shows both, and formats 1 to 3 had no such files.
set -euo pipefail
export LC_ALL=C
find tasks archive context memory .history -regex '.*\(tasks\|archive\)/[0-9]*/\(due\|verify\)' -prune -o \
    -type f ! -name summary -print | sort | while IFS= read -r file; do
    printf '== %s\n' "$file"
    cat -vE "$file"
    echo
done
