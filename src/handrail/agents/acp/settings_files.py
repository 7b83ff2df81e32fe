"""Reading the settings files of the presets' programs."""

import json
import re
from pathlib import Path
from typing import Any

from handrail.evals.json_repair import STRING, TRAILING_COMMA
from handrail.system.text import file_text

_COMMENT = re.compile(rf"({STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


def text_of(path: Path) -> str:
    try:
        return file_text(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""


def setting(path: Path, *keys: str) -> Any:
    """A value in JSON with comments, or None. Of a damaged file the program itself will tell."""
    try:
        value = json.loads(TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text_of(path))))
        for key in keys:
            value = value[key]
    except (ValueError, RecursionError, LookupError, TypeError):
        return None
    return value


def text_setting(path: Path, *keys: str) -> str | None:
    value = setting(path, *keys)
    return value if isinstance(value, str) else None
