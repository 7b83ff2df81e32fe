"""Scripts that stand before a program on PATH, for what no variable can do."""

import os
import shutil

from handrail.proof.runners.base import Watch
from handrail.proof.runners.hooked import HOOKS


def install(watch: Watch, script: str, *programs: str) -> dict[str, str]:
    """Each has a folder of its own, so that it can leave PATH and let the others stay."""
    path = watch.env.get("PATH", "")
    folders = [watch.folder / "bin" / name for name in programs if shutil.which(name, path=path)]
    for folder in folders:
        folder.mkdir(parents=True)
        shim = folder / folder.name
        shim.write_bytes((HOOKS / "shim.sh").read_bytes() + (HOOKS / script).read_bytes())
        shim.chmod(0o755)
    return {"PATH": os.pathsep.join([*map(str, folders), path])} if folders else {}


def tell(watch: Watch, name: str, words: list[str]) -> None:
    """Leaves words for a shim, which reads them with `told NAME`."""
    (watch.folder / name).write_bytes(os.fsencode(" ".join(words)))
