#!/bin/sh
# Install the agent CLIs that the real_cli tests drive, at pinned versions, into .tools/.
# Needs Node 20 or newer. Codex comes from PyPI, with the development dependencies.
set -eu

packages="@anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
packages="$packages @github/copilot@1.0.102 @qwen-code/qwen-code@0.24.4"
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
stamp="$tools/agents.installed"

if [ "$(cat "$stamp" 2>/dev/null)" != "$packages" ]; then
    mkdir -p "$tools"
    # shellcheck disable=SC2086
    npm install --prefix "$tools" --no-save --no-package-lock --no-audit --no-fund $packages
    echo "$packages" >"$stamp"
fi
echo "Agents are in $tools/node_modules/.bin"
