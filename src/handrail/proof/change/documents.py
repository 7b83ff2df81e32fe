"""Files that no test of the source can feel: documents, and the project's upkeep."""

import posixpath

from handrail.proof.change import paths
from handrail.proof.change.mentions import AS_A_FOLDER, Mentions, Trees
from handrail.records.globs import matches

_DOCUMENTS = """
    README* CHANGELOG* CHANGES* NEWS HISTORY AUTHORS* CONTRIBUT* LICEN[CS]E* COPYING* NOTICE*
    CITATION* INSTALL INSTALL.txt TODO TODO.txt NEWS.txt HISTORY.txt RELEASE*.txt
    /doc/ /docs/ /changelog*/ /.changeset/ /news/[0-9]* /newsfragments/
    mkdocs.y*ml .readthedocs.y*ml
"""
_MAY_BE_DOCUMENTS = "*.md *.mdx *.rst *.adoc *.1 *.png *.jpg *.gif *.svg"  # unless code reads them
_UPKEEP = """
    /.* MANIFEST.in CODEOWNERS renovate.json* codecov.y*ml appveyor.yml azure-pipelines.yml
    Jenkinsfile
"""
_FOR_READERS = ("doc", "docs", "documentation", "man", "examples")  # folders, wherever they are


def is_upkeep(path: str) -> bool:
    return _is(_UPKEEP, path)


def looks_like_a_document(path: str) -> bool:
    return _is(f"{_DOCUMENTS} {_MAY_BE_DOCUMENTS}", path)


def is_a_document(path: str, trees: Trees, tree: str) -> bool:
    if paths.is_code(path):
        return _is("/doc*/**/conf.py", path)  # Sphinx's settings
    if paths.looks_like_a_test(path) and "/" in path and not _is("/doc/ /docs/ README*", path):
        return False
    if _is(_DOCUMENTS, path):
        return True
    return _is(_MAY_BE_DOCUMENTS, path) and not _is_read(path, trees, tree)


def _is_read(path: str, trees: Trees, tree: str) -> bool:
    """The source gives its name, or that of a folder above it which holds no code."""
    name, folder, folders = posixpath.basename(path), posixpath.dirname(path), []
    code = list(filter(paths.is_code, trees.files(tree))) if folder else []
    while folder and not any(each.startswith(f"{folder}/") for each in code):
        folder, last = posixpath.split(folder)
        folders.append(last)
    folders = folders if set(folders).isdisjoint(_FOR_READERS) else []
    mentions = Mentions(trees, tree, [name, *folders], paths.looks_like_a_test)
    readers = (user for each in folders for user in mentions.users(each, AS_A_FOLDER).source)
    return bool(mentions.users(name).source) or not all(map(paths.is_a_tool, readers))


def _is(globs: str, path: str) -> bool:
    return matches(tuple(globs.split()), path)
