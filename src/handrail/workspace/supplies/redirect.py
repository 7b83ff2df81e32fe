"""Runs as each Python starts in a checkout, and turns editable installs towards that checkout.

Handrail copies this file and never imports it. It must work on any Python 3 that a project uses.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _redirect(repo: str, checkout: str) -> None:
    pool = os.path.dirname(os.path.dirname(checkout)) + "/"

    def moved(path: str) -> str:
        real = os.path.realpath(path) + "/"
        installed = "/site-packages/" in real or real.startswith(sys.base_prefix + "/lib")
        if installed or real.startswith(checkout + "/"):
            return path
        if real.startswith(pool):  # another checkout, which a setup command installed
            return checkout + real.partition(pool)[2].partition("/work")[2][:-1]
        return checkout + real[len(repo) : -1] if real.startswith(repo + "/") else path

    def guarded(find_spec: "Any") -> "Any":
        def find(name: str, *args: "Any", **kwargs: "Any") -> "Any":
            spec = find_spec(name, *args, **kwargs)
            if spec and spec.has_location and moved(spec.origin) != spec.origin:
                raise ImportError(
                    name + " is installed from " + repo + ", which is not the tree under test. "
                    "Install the project with `workspace: {setup: ...}` in the Handrail contract."
                )
            return spec

        return find

    sys.path[:] = [moved(entry) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = moved(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
    for finder in sys.meta_path:  # any other import hook is stopped if it leads to the user's tree
        if hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen"):
            finder.find_spec = guarded(finder.find_spec)  # type: ignore[method-assign]


def _chain() -> None:
    """Run the sitecustomize that this one hides, if there is one."""
    from importlib.machinery import PathFinder

    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))
