"""Dividing a scope whose code is more than one agent can read."""

from collections import Counter, defaultdict

from handrail.audit.folders import above, parent

SCOPE_BYTES = 500_000  # of code that is not tests or examples
_WORTH_A_CALL = SCOPE_BYTES // 20


def subfolders_to_split_off(scope: str, sizes: dict[str, int]) -> set[str]:
    """From the deepest folders up, each sheds its largest subfolders until the rest fits."""
    held: Counter[str] = Counter()
    children: dict[str, set[str]] = defaultdict(set)
    for path, size in sizes.items():
        held[parent(path)] += size
    for folder in list(held):
        for outer in above(folder):
            if folder == scope:
                break
            children[outer].add(folder)
            folder = outer
    split_off: set[str] = set()
    for folder in sorted(children, key=lambda name: -len(list(above(name)))):
        kept = sorted(children[folder], key=lambda child: (held[child], child))
        held[folder] += sum(held[child] for child in kept)
        while held[folder] > SCOPE_BYTES and kept and held[kept[-1]] >= _WORTH_A_CALL:
            held[folder] -= held[kept[-1]]
            split_off.add(kept.pop())
        if held[folder] > SCOPE_BYTES and folder != scope:  # it goes in parts
            held[folder] = 0
            split_off.add(folder)
    return split_off


def in_parts(sizes: dict[str, int]) -> list[list[str]]:
    """A scope's files, in runs that each fit. No file is ever cut."""
    parts: list[list[str]] = [[]]
    room = SCOPE_BYTES
    for path, size in sorted(sizes.items()):
        if size > room and parts[-1]:
            parts.append([])
            room = SCOPE_BYTES
        parts[-1].append(path)
        room -= size
    return parts
