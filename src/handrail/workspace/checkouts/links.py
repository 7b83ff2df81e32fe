"""Links that name the user's folder, or a checkout, where they mean the project itself."""

import os
from collections.abc import Iterable
from pathlib import Path


def turn_inwards(work: Path, links: Iterable[bytes], project: Path) -> dict[bytes, bytes]:
    """Make each link into `project` a relative one within `work`. Gives what those now hold.

    Otherwise a write through it would change the user's real file, and a gate would pass on that.
    """
    turned, top = {}, bytes(project)
    for path in links:
        link, above = bytes(work) + b"/" + path, os.path.dirname(path)
        aim = os.path.normpath(os.path.join(above, os.readlink(link)))
        if not aim.startswith((b"/", b"../")):
            continue
        if inside := _within(os.path.normpath(os.path.join(top, aim)), top):
            turned[path] = os.path.relpath(b"/" + inside, b"/" + above)
            os.unlink(link)
            os.symlink(turned[path], link)
    return turned


def _within(aim: bytes, top: bytes) -> bytes | None:
    """The way from `top` to `aim`, which may call it by another name, as /tmp does on macOS."""
    parts = aim.split(b"/")
    for length in range(1, len(parts) + 1):
        real = os.path.realpath(b"/".join(parts[:length]) or b"/")
        if (real + b"/").startswith(top + b"/"):
            return os.path.relpath(os.path.join(real, *parts[length:]), top)
    return None
