#!/bin/sh
# Stands before cargo on PATH, so that `cargo test` runs every target and names each test.

# Off the path with this script, or it would find itself.
rest=":$PATH:" ours=":${0%/*}:"
while case $rest in *"$ours"*) true ;; *) false ;; esac do
    rest="${rest%%"$ours"*}:${rest#*"$ours"}"
done
rest=${rest#:}
[ "${rest%:}" != "$PATH" ] || { echo "cargo: cannot find the real cargo" >&2; exit 127; }
PATH=${rest%:}

subcommand=
for word; do
    case $word in [+-]*) ;; *) subcommand=$word && break ;; esac
done
case $subcommand in test | t) ;; *) exec cargo "$@" ;; esac

for word; do
    shift
    case $word in
    -q | --quiet | --no-fail-fast) ;;
    "$subcommand") set -- "$@" "$word" --no-fail-fast && subcommand=/ ;;
    *) set -- "$@" "$word" ;;
    esac
done
exec cargo "$@"
