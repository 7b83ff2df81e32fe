#!/bin/sh
# Run a command in a network namespace that has only loopback, so that a real agent CLI
# can reach its mock model and nothing else:  scripts/loopback-only.sh pytest -m real_cli
set -eu

as_root=""
[ "$(id -u)" = 0 ] || as_root="--map-root-user"
# shellcheck disable=SC2016,SC2086
exec unshare $as_root --net sh -c 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"' sh "$@"
