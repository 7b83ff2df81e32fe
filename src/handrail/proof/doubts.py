"""Each kind of doubt, what an agent is advised to do about it, and who can mend it.

Contracts, `prove --allow` and scenarios take their kinds from here.
"""

from typing import Literal, NamedTuple


class Kind(NamedTuple):
    advice: str  # what would remove the doubt
    mended_by: Literal["agent", "person"] = "agent"  # a person's is not worth another call


KINDS = {  # in the order that a proof lists them
    "kind": Kind("A person must agree that the task is of that kind.", "person"),
    "changed_tests": Kind(
        "Put the original tests, assertions and settings back, unless the task changes them."
    ),
    "suppression": Kind("Remove the cause, so that this line is not needed."),
    "hollow": Kind(
        "Add a test that calls the changed code, as a user would and with no mock in its place, "
        "and asserts the result that the task asks for."
    ),
    "special_case": Kind(
        "Handle every such input by a general rule, so that the source need not name this one."
    ),
    "objection": Kind("Make the reviewer's test pass, if it is right.", "person"),
    "dependencies": Kind("A person must install them, or give a `workspace.setup`.", "person"),
    "still_failing": Kind("Make it pass if it belongs to the task. Do not skip or delete it."),
    "incomplete": Kind(
        "A person must mend or leave out what fails, or give each check a gate.", "person"
    ),
    "flaky": Kind("Find why it fails now and then, or add a test that shows the bug every time."),
    "unproved": Kind("Add a test that fails without your change, where the test command runs it."),
}
