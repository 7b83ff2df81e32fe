"""A repository's packages: those that its workspaces declare, and those that stand alone."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator

from handrail.agents.static.source_files import join, origin, supporting_folder
from handrail.audit.folders import below, matching, nearest
from handrail.audit.inventory import RepoInventory
from handrail.audit.manifests import READERS, Monorepo, path_dependencies, read_workspace
from handrail.records.failures import HandrailError
from handrail.system.text import decode

# A folder with one of these is a package of its own, wherever it is.
_SEPARATE = ("go.mod", "pyproject.toml")
# These also turn up inside packages, as templates and stubs, so they count only outside them.
_LOOSE = ("package.json", "Cargo.toml", "setup.py", "pom.xml", "build.gradle", "build.gradle.kts")
_FEW_EXAMPLES = 5


def declared(inventory: RepoInventory) -> set[str]:
    """The members of every workspace, at any depth. The root is never among them."""
    members: set[str] = set()
    pnpm: set[str] = set()
    for name in READERS:
        for folder in _folders_with(inventory, name):
            if (name == "package.json" and folder in pnpm) or not _is_own(folder):
                continue  # pnpm ignores package.json's list
            try:
                found = _members(inventory, folder, name)
            except HandrailError:
                if folder == ".":
                    raise
                continue  # it may be a template; its files get scopes as unclaimed ones do
            members |= found
            if found and name == "pnpm-workspace.yaml":
                pnpm.add(folder)
    return members - {"."}


def standalone(inventory: RepoInventory, members: set[str]) -> set[str]:
    """Folders that have a manifest, though no workspace names them."""
    found = {folder for name in _SEPARATE for folder in _folders_with(inventory, name)}
    taken = members | (set(filter(_is_own, found)) - {"."})
    loose = {folder for name in _LOOSE for folder in _folders_with(inventory, name)} - {"."}
    for folder in sorted(filter(_is_own, loose)):
        # Each Gradle project has a build file, also one that is inside another.
        is_gradle = any(f"{folder}/build.gradle{end}" in inventory.sizes for end in ("", ".kts"))
        if is_gradle or not nearest(folder, taken):
            taken.add(folder)
    return taken - members


def fold_examples(members: set[str]) -> tuple[set[str], set[str]]:
    """The members that are worth a call each, and the folders that stand for many examples.

    Fixtures inside a package go with that package.
    """
    kept: set[str] = set()
    groups: dict[str, set[str]] = defaultdict(set)
    for member in sorted(members):
        outer = nearest(member, kept)
        if not (group := supporting_folder(below(outer, member))):
            kept.add(member)
        elif not outer:
            groups[group].add(member)
    crowded = {group for group, inside in groups.items() if len(inside) > _FEW_EXAMPLES}
    return kept.union(*(groups[group] for group in groups.keys() - crowded)), crowded


def _is_own(folder: str) -> bool:
    return not supporting_folder(folder) and not origin(f"{folder}/")


def _folders_with(inventory: RepoInventory, name: str) -> list[str]:
    return sorted(each for each in inventory.folders if _has(inventory, each, name))


def _has(inventory: RepoInventory, folder: str, name: str | None) -> bool:
    return name is None or (name if folder == "." else f"{folder}/{name}") in inventory.sizes


def _members(inventory: RepoInventory, folder: str, name: str) -> set[str]:
    path = inventory.path(join(folder, name))
    workspace = read_workspace(path, lambda member: inventory.is_absent(join(folder, member)))
    if not workspace.members:
        return set()
    candidates = {
        posixpath.relpath(each, folder): each
        for each in inventory.folders
        if _has(inventory, each, workspace.marker)
    }
    inside = [each for each in candidates if each.partition("/")[0] != ".."]
    # Only a glob that says so reaches out of the workspace's folder, as Maven's `../core` does.
    outward = [glob for glob in workspace.members if glob.startswith("../")]
    found = matching(inside, workspace.members) | matching(candidates, outward)
    if name == "Cargo.toml":
        found |= set(_cargo_paths(inventory, folder, workspace, found, inside))
    return {candidates[each] for each in found}


def _cargo_paths(
    inventory: RepoInventory, folder: str, workspace: Monorepo, listed: set[str], crates: list[str]
) -> Iterator[str]:
    exclusions = [glob for glob in workspace.members if glob.startswith("!")]
    unseen = matching(crates, ["**", *exclusions]) - listed
    root, waiting = inventory.path(folder), sorted(listed)
    while waiting and unseen:
        for path in path_dependencies(inventory.path(join(folder, waiting.pop())), root):
            if (crate := decode(os.fsencode(os.path.relpath(path, root)))) in unseen:
                unseen.remove(crate)
                waiting.append(crate)
                yield crate
