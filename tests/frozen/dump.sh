#!/usr/bin/env bash
# Run in a mount, it prints every stored file and every version. Each format's tree.txt is its output from
# the release that wrote that store, and none of a released format's files may ever change.
set -euo pipefail
export LC_ALL=C
find tasks archive context memory .history -type f ! -name summary | sort | while IFS= read -r file; do
    printf '== %s\n' "$file"
    cat -vE "$file"
    echo
done
