"""A tiny project with branches, for `prove`, `revise` and `land`."""

import sys

from support.harness import handrail

TEST = f"{sys.executable} -m unittest"
SHOP = "def total(prices):\n    return sum(prices[1:])\n\n\ndef label(name):\n    return name\n"
PLAN = {"work": {"goal": "Do it.", "constraints": [], "artifacts": [], "done_criteria": []}}
APPROVAL = {"verdict": "approve", "notes": "Fine."}


def a_test(expression, expected, module="shop"):
    return (
        f"import unittest, {module}\nclass T(unittest.TestCase):\n"
        f"    def test(self): self.assertEqual({expression}, {expected!r})\n"
    )


# The first two merge cleanly, and break each other. The last two conflict.
CHANGES = {
    "total": {
        "shop.py": SHOP.replace("prices[1:]", "prices"),
        "test_total.py": a_test("shop.total([1, 2])", 3),
    },
    "receipt": {
        "receipt.py": "import shop\ndef receipt(rows): return shop.total(['heading', *rows])\n",
        "test_receipt.py": a_test("receipt.receipt([1, 2])", 3, "receipt"),
    },
    "upper": {
        "shop.py": SHOP.replace("return name", "return name.upper()"),
        "test_upper.py": a_test("shop.label('a')", "A"),
    },
    "strip": {
        "shop.py": SHOP.replace("return name", "return name.strip()"),
        "test_strip.py": a_test("shop.label(' 1 ')", "1"),
    },
}


def start(project, *branches):
    project.commit(
        {"shop.py": SHOP, "test_shop.py": a_test("shop.total([])", 0), ".gitignore": "__pycache__"}
    )
    for name in branches:
        branch(project, name, CHANGES[name])


def branch(project, name, files, on="main"):
    project.git("checkout", "-q", "-b", name, on)
    project.commit(files)
    project.git("checkout", "-q", "main")


def tip(project, name):
    return project.git("rev-parse", name).strip()


def fixing(*edits):
    """The script of an agent that plans, makes these edits in turn, and approves."""
    return {
        "*plan": [{"answer": PLAN}],
        "*implement": [{"write": files} for files in edits],
        "*verify": [{"answer": APPROVAL}],
    }


def revise(project, name, *more, edits=({},)):
    project.script(fixing(*edits))
    return handrail("revise", name, "--test", TEST, "--agent", project.agent, "--json", *more)
