"""`github post`: open the pull requests and write the comments that the night's work left."""

from pathlib import Path

from msgspec import Struct

from handrail.github import gh
from handrail.github.receipts import Receipt
from handrail.records.failures import HandrailError
from handrail.workspace.git.user_branches import UserBranches


class NewPull(Struct):
    title: str
    base: str


class Post(Struct):
    number: int
    receipt: Receipt
    body: str
    branch: str | None = None  # which must have been pushed
    pull: NewPull | None = None  # then the body is its, and the comment points to it
    labels: list[str] = []  # for the pull request, new or not


class _Opened(Struct):
    number: int
    isCrossRepository: bool


def send(post: Post, repo: Path) -> None:
    """The receipt goes last. Without it the next night tries again, from the stored run."""
    body, pull = post.body, post.number
    if post.branch:
        if not UserBranches(repo).is_pushed(post.branch):
            raise HandrailError(f"{post.branch} was not pushed")
        if post.pull:
            pull = _opened(post.branch, post.pull, body)
            body = f"The work is in #{pull}."
    if post.labels:
        gh.post(f"issues/{pull}/labels", labels=post.labels)
    gh.post(f"issues/{post.number}/comments", body=f"{post.receipt.line()}\n{body}")


def _opened(branch: str, pull: NewPull, body: str) -> int:
    there = gh.listed("pr", _Opened, f"--head={branch}")
    number: int = (
        next((each.number for each in there if not each.isCrossRepository), None)
        or gh.post("pulls", head=branch, base=pull.base, title=pull.title, body=body)["number"]
    )
    return number
