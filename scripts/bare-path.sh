#!/bin/sh
# Run a command with only Python, git, make and the system's basic tools on PATH, as on a fresh
# machine:  scripts/bare-path.sh make test
set -eu

basic="sh bash awk basename cat chmod cmp cp cut date dd diff dirname echo env expr false find
    flock grep head id install kill ln ls mkdir mkfifo mktemp mv nl od printf pwd readlink realpath
    rm rmdir sed seq setsid sleep sort split stat tail tee test timeout touch tr true uname uniq wc
    xargs yes"
folder=$(mktemp -d)
chmod 755 "$folder" # some tests become another user
trap 'rm -r "$folder"' EXIT
for name in python3 git make $basic; do
    # Not `command -v`, which gives no path for what the shell has built in.
    if found=$(which "$name"); then ln -s "$found" "$folder/$name"; fi
done
PATH=$folder "$@"
