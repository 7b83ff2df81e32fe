#!/bin/sh
# Installs the package managers that tests/workspace/test_dependencies.py drives, into
# .tools/managers. It needs micromamba and npm.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/managers"

if [ ! -x "$prefix/bin/poetry" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
        python=3.12 uv=0.12.21 poetry=2.5.1
fi
npm install --global --prefix "$prefix" --no-audit --no-fund --loglevel=error \
    pnpm@9.15.9 yarn@1.22.22
