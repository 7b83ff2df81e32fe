"""What an audit will ask: its scopes, the files of each, and the files that none has.

Every source file ends in exactly one place, a scope's `files` or the plan's `left_out`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from handrail.agents.static.source_files import is_code, is_machine_made, is_supporting, origin
from handrail.audit import discovery, splitting
from handrail.audit.coverage import REASONS, Coverage
from handrail.audit.folders import above, below, holders, nearest, outermost
from handrail.audit.inventory import RepoInventory, is_hidden
from handrail.audit.manifests import READERS
from handrail.records import globs, limits
from handrail.records.failures import HandrailError
from handrail.report.words import table
from handrail.system.text import is_utf8, storable

# Files at the root that every auditor may read.
_CONTEXT = (*READERS, "go.mod", "tsconfig.json", "AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
_NOT_ASKED = ("outside_scope", "outside_since")


@dataclass
class Choices:
    scopes: Sequence[str] = ()  # shell globs of folders
    exclude: Sequence[str] = ()  # globs as in .gitignore
    from_flag: bool = True  # whether `scopes` came from --scope, or from the settings
    touched: Collection[str] | None = None  # the files that --since found


@dataclass
class PlannedScope:
    folder: str
    files: list[str] = field(default_factory=list)
    size: int = 0  # in bytes, of those files that are not tests or examples
    globs: list[str] = field(default_factory=list)  # where it differs from the whole folder


@dataclass
class Plan:
    scopes: dict[str, PlannedScope]  # by name: the folder's, with `#2` for a further part of it
    left_out: dict[str, str]  # a file, and its reason
    context: list[str]

    def coverage(self) -> Coverage:
        audited = sum(len(scope.files) for scope in self.scopes.values())
        counts = Counter(self.left_out.values())
        left_out = {reason: counts[reason] for reason in REASONS if counts[reason]}
        return Coverage(audited + len(self.left_out), audited, left_out)

    def places(self) -> dict[str, list[str]]:
        """For each reason, the fewest paths that hold its files and no audited one."""
        audited = holders(path for scope in self.scopes.values() for path in scope.files)
        by_reason = defaultdict(list)
        for path, reason in self.left_out.items():
            by_reason[reason].append(path)
        # A folder is not called generated for one such file among others that were only not asked.
        own = audited | holders(p for p, why in self.left_out.items() if why in _NOT_ASKED)
        return {
            reason: [
                storable(name)
                for name in outermost(paths, audited if reason in _NOT_ASKED else own)
            ]
            for reason, paths in by_reason.items()
        }

    def inputs(self) -> dict[str, Any]:
        """For the built-in contract."""
        scopes = self.scopes.items()
        inside = defaultdict(list)
        for name in self.scopes:
            for folder in above(name):
                if folder in self.scopes:
                    inside[folder].append(name)
        return {
            "scopes": list(self.scopes),
            "folders": {name: each.folder for name, each in scopes if each.folder != name},
            "inside": dict(inside),
            "globs": {name: each.globs for name, each in scopes if each.globs},
            "context": [f"/{name}" for name in self.context],
        }

    def text(self) -> str:
        rows = [
            [name, f"{len(scope.files):,}", f"{-(-scope.size // 1000):,} kB"]
            for name, scope in self.scopes.items()
        ]
        sizes = [table([["Scope", "Files", "Code, without tests"], *rows])] if rows else []
        return "\n".join([*sizes, *self.coverage().lines(self.places())])


def make_plan(inventory: RepoInventory, choices: Choices) -> Plan:
    """Raises HandrailError if the repository has nothing to audit."""
    return _Planner(inventory, choices).plan()


class _Planner:
    def __init__(self, inventory: RepoInventory, choices: Choices) -> None:
        self._inventory, self._choices = inventory, choices
        if choices.scopes:
            named_by = "--scope" if choices.from_flag else "audit.scopes"
            named = discovery.named_folders(inventory, choices.scopes, named_by)
            self._packages = discovery.Packages(named, set())
        else:
            self._packages = discovery.find_packages(inventory)
        code = inventory.source_files()
        self._marked = inventory.marked(code)
        self._left_out = {path: why for path in code if (why := self._never_audited(path))}
        self._left_out |= dict.fromkeys(filter(is_code, inventory.sparse), "sparse")
        self._left_out |= dict.fromkeys(inventory.empty_submodules, "empty_submodule")
        self._code = [path for path in code if path not in self._left_out]
        self._main = {path for path in self._code if not is_supporting(self._in_package(path))}

    def plan(self) -> Plan:
        folders = self._folders()
        if not folders:
            raise HandrailError(
                f"nothing to audit in {self._inventory.root}: it has no workspace members,"
                " packages/ or source files that are not excluded."
                " Name folders with --scope GLOB, or the whole tree with --scope ."
            )
        owned = self._owned(folders)
        for path in set(self._code).difference(*owned.values()):
            self._left_out[path] = self._why_unclaimed(path)
        foreign = self._foreign(folders)
        touched = self._touched(folders)
        scopes: dict[str, PlannedScope] = {}
        for folder in sorted(folders):
            if touched is None or folder in touched:
                scopes |= self._parts(folder, owned[folder], foreign[folder])
            else:
                self._left_out |= dict.fromkeys(owned[folder], "outside_since")
        context = [name for name in _CONTEXT if name in self._inventory.sizes]
        return Plan(scopes, self._left_out, [n for n in context if not self._is_excluded(n)])

    def _in_package(self, path: str) -> str:
        """Judged from inside, a package named `vendor` or `docs` is still the project's own."""
        return below(nearest(path, self._packages.own), path)

    def _is_excluded(self, path: str) -> bool:
        exclude = tuple(self._choices.exclude)
        if not exclude or not globs.matches(exclude, path):
            return False
        is_asked = self._choices.scopes and self._choices.from_flag
        named = nearest(path, self._packages.own) if is_asked else None
        # A folder that the flag names is audited even if the settings exclude it.
        return named in (None, ".") or not globs.matches(exclude, f"{named}/any")

    def _never_audited(self, path: str) -> str | None:
        inventory = self._inventory
        if self._is_excluded(path):
            return "excluded"
        if inventory.environments and nearest(path, inventory.environments):
            return "vendored"
        if reason := self._marked.get(path) or origin(self._in_package(path)):
            return reason
        if is_hidden(path):
            return "hidden"
        # Its start clears most files. More is read of the rest, as one long line proves nothing.
        looks = (is_machine_made(inventory.head(path, size)) for size in (4096, limits.MIB))
        return "generated" if all(looks) else None

    def _folders(self) -> set[str]:
        inventory, packages = self._inventory, self._packages
        if self._choices.scopes:
            return packages.own - self._wholly_excluded(packages.own)
        main = sorted(self._main) or self._code
        folders = discovery.find_scopes(inventory, packages, main)
        folders -= self._wholly_excluded(folders)
        for folder, files in self._owned(folders).items():
            folders |= splitting.subfolders_to_split_off(folder, self._sizes(files))
        # A package whose code all went to other scopes, or is all left out, needs no agent.
        had_code = holders([*self._code, *self._left_out])
        owned = self._owned(folders)
        return {folder for folder in folders if owned[folder] or folder not in had_code}

    def _wholly_excluded(self, folders: set[str]) -> set[str]:
        if not self._choices.exclude:
            return set()
        return folders - holders(p for p in self._inventory.sizes if not self._is_excluded(p))

    def _owned(self, folders: set[str]) -> dict[str, list[str]]:
        owned: dict[str, list[str]] = {folder: [] for folder in folders}
        for path in self._code:
            if folder := nearest(path, folders):
                owned[folder].append(path)
        return owned

    def _sizes(self, files: list[str]) -> dict[str, int]:
        return {path: self._inventory.sizes[path] for path in files if path in self._main}

    def _why_unclaimed(self, path: str) -> str:
        if self._choices.scopes:
            return "outside_scope"
        return "stub" if path in self._main else "supporting"

    def _foreign(self, folders: set[str]) -> dict[str, list[str]]:
        """What lies in each scope's folder and must stay out of its checkout."""
        excluded = filter(self._is_excluded, self._inventory.sizes if self._choices.exclude else ())
        foreign = defaultdict(list)
        for path in {*folders, *self._marked, *excluded}:
            if folder := nearest(path, folders):
                foreign[folder].append(path)
        return foreign

    def _touched(self, folders: set[str]) -> set[str] | None:
        if self._choices.touched is None:
            return None
        found: set[str] = set()
        for path in self._choices.touched:
            if path not in self._left_out and not self._is_excluded(path):
                found.update([f for f in (path, *above(path)) if f in folders][:1])
                if self._inventory.path(path).is_dir():  # a submodule, which git names as a whole
                    found.update(folder for folder in folders if folder.startswith(f"{path}/"))
        return found

    def _parts(self, folder: str, files: list[str], foreign: list[str]) -> dict[str, PlannedScope]:
        """One scope, unless the folder's own files are too much even without its subfolders."""
        sizes = self._sizes(files)
        further = [] if self._choices.scopes else splitting.in_parts(sizes)[1:]
        elsewhere = {path for part in further for path in part}
        own = [path for path in files if path not in elsewhere]
        hidden = outermost([*foreign, *elsewhere], shared=holders(own) | {folder})
        size = sum(self._sizes(own).values())
        parts = {folder: PlannedScope(folder, own, size, self._globs(hidden, "!"))}
        for number, part in enumerate(further, 2):
            shown = outermost(part, shared=holders({*files, *foreign} - set(part)) | {folder})
            size = sum(sizes[path] for path in part)
            parts[f"{folder}#{number}"] = PlannedScope(folder, part, size, self._globs(shown, ""))
        return parts

    def _globs(self, paths: list[str], sign: str) -> list[str]:
        return [
            f"{sign}/{globs.escape(path)}" + ("" if path in self._inventory.sizes else "/**")
            for path in paths
            if is_utf8(path)
        ]
