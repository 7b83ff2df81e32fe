"""What the controls know of Python, JavaScript, TypeScript, Go and Rust.

Each language is one module, which names its grammar's nodes and gives the few statements that we
write into it. The rest is shared, and takes and gives bytes:

    outline      a file's functions, and the statements at its top level
    comparison   which of those a change touches, with comments and docstrings left out
    rewrites     planting probes, emptying functions, and putting old code back
    cases        a test's literals and assertions
    literals     the literals that code compares with or looks up
"""

from handrail.proof.languages.base import Code
from handrail.proof.languages.go import Go
from handrail.proof.languages.javascript import JavaScript
from handrail.proof.languages.python import Python
from handrail.proof.languages.rust import Rust
from handrail.proof.languages.typescript import TypeScript
from handrail.system.syntax import grammar_of

_BY_GRAMMAR: dict[str | None, type[Code]] = {
    "python": Python,
    "javascript": JavaScript,
    "typescript": TypeScript,
    "tsx": TypeScript,
    "go": Go,
    "rust": Rust,
}


def is_known(path: str) -> bool:
    return grammar_of(path) in _BY_GRAMMAR


def read(path: str, data: bytes) -> Code:
    """A file in a known language."""
    return _BY_GRAMMAR[grammar_of(path)](path, data)
