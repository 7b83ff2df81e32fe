"""Keeping a repository's settings from an agent's program while it starts.

The protocol cannot turn them off, and we may not know which program runs. They would start the
repository's hooks and MCP servers and choose a login, and some programs rewrite them as they read.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SETTINGS = """
    .env .mcp.json .vscode/mcp.json
    .claude/settings.json .claude/settings.local.json
    .codex/config.toml .codex/hooks.json
    .github/hooks .github/copilot .github/extensions .github/mcp.json .github/lsp.json
    .gemini/settings.json .gemini/.env .qwen/settings.json .qwen/.env
    opencode.json opencode.jsonc .opencode
    .cursor/hooks.json .cursor/mcp.json .cursor/cli.json
    .factory/settings.json .factory/hooks.json .factory/mcp.json .augment/settings.json
"""


@contextmanager
def settings_set_aside(root: Path) -> Iterator[None]:
    """Afterwards they are back as they were, and what the program wrote in their place is gone."""
    places = list(dict.fromkeys(_place(root, name) for name in _SETTINGS.split()))
    # Beside the checkout, since only a rename within one file system keeps everything about a file.
    with tempfile.TemporaryDirectory(dir=root.parent) as aside:
        moved = {}
        try:
            for number, path in enumerate(filter(os.path.lexists, places)):
                moved[path] = path.rename(Path(aside, str(number)))
            yield
        finally:
            for path in places:
                _remove(path)
            for path, kept in moved.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                kept.rename(path)


def _place(root: Path, name: str) -> Path:
    """A link on the way is moved itself, since what it leads to may be outside the checkout."""
    folders = (root / folder for folder in Path(name).parents[-2::-1])
    return next(filter(os.path.islink, folders), root / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
