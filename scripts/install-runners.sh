#!/bin/sh
# Installs the test runners that the `real_runner` tests drive, pinned, into .tools/runners.
# Node, Cargo and micromamba must be on PATH. Maven, RSpec and bats are Debian's: see .ci/run.
set -eu
cd "$(dirname "$0")/.."
mkdir -p .tools/runners
cd .tools/runners

# once NAME PACKAGE... gives the packages to from_NAME, unless it has had just these.
once() {
    name=$1 && shift
    [ "$(cat "$name.installed" 2>/dev/null)" != "$*" ] || return 0
    "from_$name" "$@"
    echo "$*" >"$name.installed"
}
from_npm() { npm install --prefix . --no-audit --no-fund --ignore-scripts --loglevel=error "$@"; }
from_pypi() { python3 -m venv python && python/bin/pip install -q --disable-pip-version-check "$@"; }
from_conda() { micromamba create --yes --quiet --prefix "$PWD/conda" --channel conda-forge "$@"; }
from_go() { micromamba create --yes --quiet --prefix "$PWD/go" --channel conda-forge "$@"; }

once npm jest@29.7.0 vitest@3.2.4 vite@6.3.5 typescript@5.9.3 c8@10.1.3 mocha@12.0.3 tape@5.12.0 \
    tap@21.8.0 turbo@2.11.18 nx@24.1.1
once pypi tox==4.71.1 uv==0.14.0 django==5.2.20
once conda cargo-nextest=0.9.132 gradle=9.3.1 openjdk=17
once go go-nocgo=1.26.3
cargo --version
