"""What a change consists of, file by file. Each kind of work allows only some of these parts."""

import posixpath
import re
from typing import NamedTuple

from handrail.proof import languages
from handrail.proof.change import documents, paths
from handrail.proof.change.mentions import texts
from handrail.proof.change.reading import GraftingTrees
from handrail.proof.changed_code import ChangedCode, is_parsed
from handrail.records.globs import matches
from handrail.records.proof import ChangeReading
from handrail.system import manifests
from handrail.system.text import encode

# Their tools fetch what these name as they test.
_FETCHED_FROM = (
    *("go.mod", "go.sum", "Cargo.toml", "Cargo.lock"),
    *("pom.xml", "build.gradle*", "libs.versions.toml"),
)
_LINE_WITH_A_VERSION = re.compile(r'(?m)^(?!\s*(?:#|//|<!--)).*(?:\d\.\d|"\d+")')
# The project's own version, which asks for nothing. The group is what stands before it.
_OWN_VERSION = {
    "Cargo.toml": r"(?m)^(\[(?:workspace\.)?package\].*\n(?:(?!\[).*\n)*?)version\s*=.*",
    "Cargo.lock": r"(?m)^()version = .*\n(?!source)",
    "uv.lock": r"(?m)^()version = .*\n(?=source = \{ (?:editable|virtual))",
    "package-lock.json": r'("name": ".*",\s*)"version": ".*"',
    "pom.xml": r"(?s)\A((?><parent>.*?</parent>|(?!<depend|<build|<profiles).)*?)<version>[^<]*",
}


class Parts(NamedTuple):
    source: list[str]  # code, and the data that it may read
    tests: list[str]
    manifests: list[str]  # that ask for other dependencies
    upkeep: list[str]  # the settings of CI, runners, editors and packaging
    comments: list[str]  # code in which nothing else changed
    documents: list[str]


def parts_of(
    trees: GraftingTrees, change: ChangeReading, code: ChangedCode, *, base: str, tree: str
) -> Parts:
    changed = trees.diff(base, tree)[0].paths
    old, new = texts(trees, base, changed), texts(trees, tree, changed)
    # A file with inline tests is on both sides.
    source = {*code.unread, *(file.path for file in code.files if file.changes_code())}
    parts = Parts([], [], [], [], [], [])

    def part_of(path: str) -> list[str]:
        is_manifest = manifests.is_installed_from(path) or matches(_FETCHED_FROM, path)
        if is_manifest and manifests.is_the_projects_own(path):
            is_same = _wanted(path, old.get(path, "")) == _wanted(path, new.get(path, ""))
            return parts.upkeep if is_same else parts.manifests
        if path in old and path in new and _says_the_same(path, old[path], new[path]):
            return parts.comments
        if documents.is_a_document(path, trees, tree):
            return parts.documents
        if path in change.settings or documents.is_upkeep(path):
            return parts.upkeep
        return parts.tests if path in change.test_files and path not in source else parts.source

    for path in changed:
        part_of(path).append(path)
    return parts


def is_source(path: str, old: str, new: str) -> bool:
    """As far as the file alone shows."""
    if _says_the_same(path, old, new) or paths.looks_like_a_test(path) or paths.is_setting(path):
        return False
    is_aside = documents.looks_like_a_document(path) or documents.is_upkeep(path)
    is_aside |= matches(_FETCHED_FROM, path)
    return not manifests.is_installed_from(path) and (paths.is_code(path) or not is_aside)


def _wanted(path: str, text: str) -> object:
    if own := _OWN_VERSION.get(posixpath.basename(path)):
        text = re.sub(own, r"\1", text)
    if manifests.is_installed_from(path):
        return manifests.wanted(path, text)
    return {line.strip() for line in _LINE_WITH_A_VERSION.findall(text)}


def _says_the_same(path: str, *versions: str) -> bool:
    if not is_parsed(path, max(versions, key=len)):
        return False
    old, new = (languages.read(path, encode(text)) for text in versions)
    return old.is_readable() and new.is_readable() and old.tokens(old.root) == new.tokens(new.root)
