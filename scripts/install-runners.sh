#!/bin/sh
# Installs the test runners that the `real_runner` tests drive, into .tools/runners.
# Node and Cargo must be on PATH already. So must Go, or else micromamba, to install it.
set -eu
cd "$(dirname "$0")/.."
mkdir -p .tools/runners
cd .tools/runners

npm install --prefix . --no-audit --no-fund --loglevel=error jest@29.7.0 vitest@3.2.4 vite@6.3.5 \
    typescript@5.9.3 c8@10.1.3
if ! command -v go >/dev/null && [ ! -x go/bin/go ]; then
    micromamba create --yes --quiet --prefix "$PWD/go" --channel conda-forge go-nocgo=1.26.3
fi
cargo --version
