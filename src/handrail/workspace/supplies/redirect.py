"""Runs as each Python starts in a checkout, so that it imports and installs in that checkout.

Handrail copies this file and never imports it. It must work on any Python 3 that a project uses.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The copy has these filled in.
REPO = CHECKOUT = ""
SPARE = ""  # a folder of the checkout for `divert_pip`
ROOTS: "dict[str, str]" = {}  # each of the project's packages and modules, and where it lies


def redirect() -> None:
    """Turn whatever leads to the user's tree, or to a copy of the project, towards the checkout."""
    sys.path[:] = dict.fromkeys(map(_moved, sys.path))
    mapped = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = _moved(path)
                mapped.append(os.path.dirname(module.MAPPING[package]))
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_moved, paths)
    for finder in sys.meta_path:  # any other import hook is stopped if it leads to the user's tree
        if hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen"):
            finder.find_spec = _guarded(finder.find_spec)  # type: ignore[method-assign]
    # Only the checkout's own Python: a tool with its own may use a release of this very project.
    if ROOTS and _is_in_checkout(sys.prefix):
        for place in [*sys.path, *mapped]:
            for root in _roots_copied_to(place):
                _put_before(place, root)


def divert_pip() -> None:
    """Another of the user's Pythons, run by its path or its version, installs in the checkout."""
    is_new = sys.executable and os.lstat(sys.executable).st_ctime >= os.stat(__file__).st_mtime
    if is_new or _is_in_checkout(sys.prefix):  # a program of the checkout's made it
        return
    prefix = SPARE + sys.prefix
    packages = prefix + "/lib/" + os.path.basename(os.path.dirname(os.__file__)) + "/site-packages"
    if os.path.isdir(packages):
        import site

        known = len(sys.path)
        first_site = next((entry for entry in sys.path if entry.endswith("-packages")), "")
        site.addsitedir(packages)
        for entry in sys.path[known:]:
            _put_before(first_site, entry)

    class OnPip:
        @staticmethod
        def find_spec(name: str, *_: "Any") -> None:
            if name == "pip":  # which then takes itself to be in a virtualenv there
                sys.prefix = sys.exec_prefix = prefix
                sys.modules.pop("sysconfig", None)

    sys.meta_path.insert(0, OnPip)


def chain() -> None:
    """Run the sitecustomize that ours hides, if there is one."""
    from importlib.machinery import PathFinder

    others = [entry for entry in sys.path if not os.path.exists(entry + "/_handrail.py")]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _is_in_checkout(path: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(CHECKOUT + "/")


def _moved(path: str) -> str:
    real, pool = os.path.realpath(path) + "/", os.path.dirname(os.path.dirname(CHECKOUT)) + "/"
    installed = "/site-packages/" in real or real.startswith(sys.base_prefix + "/lib")
    if installed or real.startswith(CHECKOUT + "/"):
        return path
    if real.startswith(pool):  # another checkout, which a setup command installed
        return CHECKOUT + real.partition(pool)[2].partition("/work")[2][:-1]
    return CHECKOUT + real[len(REPO) : -1] if real.startswith(REPO + "/") else path


def _guarded(find_spec: "Any") -> "Any":
    def find(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        spec = find_spec(name, *args, **kwargs)
        if spec and spec.has_location and _moved(spec.origin) != spec.origin:
            raise ImportError(
                name + " is installed from " + REPO + ", which is not the tree under test. "
                "Install the project with `workspace: {setup: ...}` in the Handrail contract."
            )
        return spec

    return find


def _roots_copied_to(place: str) -> "list[str]":
    """The checkout's folders of which `place` has a copy: by `pip install .`, or as a worktree."""
    is_source = _is_in_checkout(place) and not place.endswith("-packages")
    is_standard = (place + "/").startswith(os.path.dirname(os.__file__) + "/")
    if is_source or not os.path.isdir(place) or (is_standard and not place.endswith("-packages")):
        return []
    names = sorted(ROOTS.keys() & os.listdir(place))
    roots = {name: os.path.normpath(CHECKOUT + "/" + ROOTS[name]) for name in names}
    return [roots[n] for n in names if _is_copy(place + "/" + n, roots[n] + "/" + n)]


def _is_copy(theirs: str, ours: str) -> bool:
    """Not if it only shares the name, nor if it was compiled, which the source cannot stand for."""
    if not os.path.isdir(theirs) or not os.path.isdir(ours):
        return os.path.isfile(theirs) and os.path.isfile(ours)
    modules = {name for name in os.listdir(theirs) if name.endswith(".py")}
    if 2 * len(modules.intersection(os.listdir(ours))) < max(len(modules), 1):
        return False
    return not any(name.endswith(".so") for _, _, names in os.walk(theirs) for name in names)


def _put_before(place: str, entry: str) -> None:
    position = sys.path.index(place) if place in sys.path else len(sys.path)
    if entry not in sys.path[:position]:
        sys.path[position:] = [entry, *(each for each in sys.path[position:] if each != entry)]
