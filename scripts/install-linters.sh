#!/bin/sh
# Install actionlint, and the ShellCheck that it runs on each step, from conda-forge into .tools/.
set -eu

prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/linters"
[ -x "$prefix/bin/actionlint" ] ||
    micromamba create --quiet --yes --prefix "$prefix" -c conda-forge actionlint=1.7.12 shellcheck=0.11.0
