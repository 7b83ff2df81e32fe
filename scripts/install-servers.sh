#!/bin/sh
# Install what the development cluster and the tests in tests/engines need: Temporal's own server
# from conda-forge into .tools/, unless `temporal` is on PATH, and Debian's PostgreSQL.
set -eu

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

if [ ! -x "$tools/temporal/bin/temporal" ] && ! command -v temporal >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, or put Temporal's CLI on PATH as temporal." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$tools/temporal" -c conda-forge temporalio-cli=1.7.0
fi
if ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 && ! command -v initdb >/dev/null; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "Install the PostgreSQL server, as with: sudo apt-get install postgresql" >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql
fi
echo "Temporal and PostgreSQL are installed."
