#!/bin/sh
# The start of every shim. It leaves PATH, or it would find itself in place of the real program.
set -f
program=${0##*/} folder=${0%/bin/*}
rest=":$PATH:" ours=":${0%/*}:"
while case $rest in *"$ours"*) true ;; *) false ;; esac do
    rest="${rest%%"$ours"*}:${rest#*"$ours"}"
done
rest=${rest#:}
[ "${rest%:}" != "$PATH" ] || { echo "$program: cannot find the real $program" >&2; exit 127; }
PATH=${rest%:}

told() { [ ! -f "$folder/$1" ] || cat "$folder/$1"; }

