"""The folders that an audit gives one agent each.

A scope may hold other scopes, and then stands for the files that they leave over.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from handrail.agents.static.source_files import join
from handrail.audit import members
from handrail.audit.folders import below, holders, matching, nearest, outermost, parent, unsupported
from handrail.audit.inventory import RepoInventory
from handrail.audit.manifests import is_package
from handrail.records.failures import HandrailError
from handrail.system.text import decode

_STUB_BYTES = 1000  # an `__init__.py` this small is not worth an agent


class Packages(NamedTuple):
    own: set[str]  # their code is the project's own, whatever they are called
    examples: set[str]  # each stands for many small packages of tests or examples


def named_folders(inventory: RepoInventory, globs: Sequence[str], named_by: str) -> set[str]:
    found: set[str] = set()
    for glob in globs:
        relative = os.path.relpath(glob, inventory.root) if os.path.isabs(glob) else glob
        if problem := unsupported(relative):
            raise HandrailError(f"{named_by}: {problem}")
        folders = matching(inventory.folders, [decode(os.fsencode(relative))]) if glob else set()
        if not folders:
            raise HandrailError(
                f"{named_by} {glob!r} matches no folder in {inventory.root}."
                " Empty, hidden, ignored and installed folders and symbolic links do not count"
            )
        found |= folders
    return found


def find_packages(inventory: RepoInventory) -> Packages:
    found = members.declared(inventory)
    if not found:
        found = {folder for folder in inventory.folders if parent(folder) == "packages"}
    return Packages(*members.fold_examples(found))


def find_scopes(inventory: RepoInventory, packages: Packages, code: list[str]) -> set[str]:
    """Folders that between them hold all of `code`, but for stubs."""
    scopes = packages.own | packages.examples
    alone = members.standalone(inventory, scopes)
    candidates = scopes | alone
    owners = {nearest(path, candidates) for path in code} if alone else set()
    scopes |= alone & owners
    if not scopes:
        return set(_source_packages(inventory, ".", code))
    unclaimed = [path for path in code if not nearest(path, scopes)]
    if unclaimed and _root_is_package(inventory):
        return scopes | {"."}
    # The largest folders that hold no package, or else the one where a file lies loose.
    around = outermost(unclaimed, shared=holders(scopes))
    return scopes | {parent(path) if path in inventory.sizes else path for path in around}


def is_stub(inventory: RepoInventory, path: str) -> bool:
    return path.endswith(("__init__.py", "__main__.py")) and inventory.sizes[path] <= _STUB_BYTES


def _root_is_package(inventory: RepoInventory) -> bool:
    names = inventory.sizes.keys() & {"package.json", "Cargo.toml", "pyproject.toml"}
    return "go.mod" in inventory.sizes or any(is_package(inventory.path(name)) for name in names)


def _source_packages(inventory: RepoInventory, folder: str, code: list[str]) -> list[str]:
    """Go down to where the code first divides, so that a lone package gets several agents."""
    inside: dict[str, list[str]] = defaultdict(list)
    has_own_code = False
    for path in code:
        name, is_deeper, _ = below(folder, path).partition("/")
        if is_deeper:
            inside[join(folder, name)].append(path)
        else:
            has_own_code |= not is_stub(inventory, path)
    children = list(inside)
    if len(children) == 1 and not has_own_code:
        scopes = _source_packages(inventory, children[0], inside[children[0]])
        return [folder] if len(scopes) == 1 and folder not in (".", "src") else scopes
    if not children or (len(children) == 1 and folder != "."):
        return [folder] if code else []
    if "src" in children:
        children.remove("src")
        children += _source_packages(inventory, "src", inside["src"])
    return [*children, folder] if has_own_code else children
