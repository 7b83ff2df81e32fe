"""Every size that Handrail refuses to go past. docs/limits.md lists them for users."""

import re

MIB = 1024 * 1024

FILE_BYTES = 1 * MIB  # a contract or a schema file
DATA_FILE_BYTES = 16 * MIB  # an inputs file or a scenario
NESTING = 64  # of YAML and of JSON answers
YAML_NODES = 200_000  # keys and values, once aliases are expanded
ALIAS_CHARS = 1 * MIB  # of text that aliases add to a file
STEPS = 1_000  # in one line of steps
USES_DEPTH = 5  # contracts within contracts
USES_IN_ALL = 200  # steps that use a contract, at all depths
PROBLEMS = 500  # reported of one file
TEMPLATE_CHARS = 16 * MIB  # of any value that a template or an expression makes
TEMPLATE_STEPS = 8_000_000  # of its work: see contract/templates/meter.py
REVISIONS = 200
ITEMS = 100_000  # lanes in one step
TICKETS = 10_000  # in one list, finished ones included
KEY_CHARS = 500  # of `run --key`, which PostgreSQL indexes
ANSWER_BYTES = 4 * MIB
OUTPUT_BYTES = 256 * MIB  # what one process may print before it is stopped
LINE_BYTES = 16 * MIB  # one line of an agent's event stream
EVIDENCE_BYTES = 1 * MIB  # kept of each stream: its start and its end
DIFF_BYTES = 64 * MIB
UNCLEAR_FILES = 2_000  # of a change, that only their users show to be tests or source
FEEDBACK_CHARS = 8_000  # of gate output, and again of the rejected diff
RIVAL_PATCH_CHARS = 60_000  # of each lane, for the judge of a `pick`


def trim(text: str, size: int) -> str:
    """Keep the start and the end, where causes and verdicts are."""
    if len(text) <= size:
        return text
    head, tail = whole_words(text[: size // 2]), whole_words(text[: ~(size // 2) : -1])[::-1]
    return f"{head}\n[... {len(text) - len(head) - len(tail)} characters cut ...]\n{tail}"


def whole_words(start: str) -> str:
    """Without the word that a cut broke: half a secret would get past the redactor."""
    broken = re.match(r'[^\s"]{1,500}(?=[\s"])', start[:-502:-1])
    return start[: -broken.end()] if broken else start
