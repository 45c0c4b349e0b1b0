#!/usr/bin/env bash
# Runs the git command that git.c has left in a folder. Wine's drive Z: is this machine's root.
set -u
folder=$1
mapfile -d '' words <"$folder/words"
for index in "${!words[@]}"; do
    word=${words[index]}
    case $word in [Zz]:[\\/]* | [\\/]*\\*) word=${word#[Zz]:} && words[index]=${word//\\//} ;; esac
done
if [ -n "${GIT_INDEX_FILE:-}" ]; then
    GIT_INDEX_FILE=${GIT_INDEX_FILE#[Zz]:}
    export GIT_INDEX_FILE=${GIT_INDEX_FILE//\\//}
fi
cd "${words[0]}" && HOME=$folder git "${words[@]:1}" <"$folder/input" >"$folder/output" 2>"$folder/errors"
echo $? >"$folder/ending"
mv "$folder/ending" "$folder/status"
