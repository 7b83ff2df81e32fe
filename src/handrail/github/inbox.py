"""`github read`: the issues and pull requests on which something is asked of Handrail.

Only a label, a red check or the words of someone who may push can ask. So nobody else can start
a paid call. But an issue is read as it then stands, and its author may have edited it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from handrail.github import gh
from handrail.github.labels import Label
from handrail.github.receipts import Receipt, receipt_in
from handrail.records.failures import HandrailError

PREFIX = "handrail"  # the label of an issue, and the folder of its branch
_COMMAND = re.compile(r"\s*/handrail(?!\S)")


class Issue(Struct, tag=True):
    number: int
    url: str
    title: str
    body: str | None
    labels: list[Label]


class Check(Struct):
    """A check run has the first two, and a commit's status the others."""

    name: str = ""
    conclusion: str | None = None
    context: str = ""
    state: str = ""


class Pull(Struct, tag=True, rename="camel"):
    number: int
    url: str
    head_ref_name: str
    head_ref_oid: str
    base_ref_name: str
    is_cross_repository: bool
    mergeable: str
    labels: list[Label]
    status_check_rollup: list[Check] | None

    @property
    def troubles(self) -> list[str]:
        """The names of its red checks, and a conflict."""
        red, checks = {"FAILURE", "ERROR", "TIMED_OUT"}, self.status_check_rollup or ()
        names = [
            each.name or each.context for each in checks if {each.conclusion, each.state} & red
        ]
        return names + ["a conflict with its base"] * (self.mergeable == "CONFLICTING")


class Request(Struct):
    id: str
    text: str = ""
    is_reply: bool = False  # a command that came after our last comment
    by: str | None = None  # the login of whoever gave that command


class Thread(Struct):
    subject: Issue | Pull
    requests: list[Request]  # not yet handled
    last: Receipt | None

    @property
    def number(self) -> int:
        return self.subject.number


class _User(Struct):
    login: str
    type: str


class _Comment(Struct):
    """Of the conversation or on a line; or a review."""

    id: int
    user: _User | None  # None once the account is deleted
    body: str | None
    state: str = ""
    path: str = ""
    line: int | None = None
    pull_request_review_id: int | None = None


class _Access(Struct):
    permission: str


def red_id(commit: str) -> str:
    return f"red-{commit}"


def threads() -> list[Thread]:
    may_push = cache(_may_push)

    def is_trusted(comment: _Comment) -> bool:
        user = comment.user
        return bool(user and user.type == "User" and may_push(user.login))

    found = [
        _thread(pull, list(_reviews(pull, is_trusted)), is_trusted)
        for pull in gh.listed("pr", Pull)
        if pull.head_ref_name.startswith(f"{PREFIX}/") and not pull.is_cross_repository
    ]
    for issue in gh.listed("issue", Issue, "--label", PREFIX):
        found.append(_thread(issue, [Request("label")], is_trusted))
    return [thread for thread in found if thread.requests]


def _thread(
    subject: Issue | Pull, requests: list[Request], is_trusted: Callable[[_Comment], bool]
) -> Thread:
    handled: set[str] = set()
    last = None
    for comment in gh.get_all(f"issues/{subject.number}/comments", _Comment):
        body, is_bot = comment.body or "", comment.user and comment.user.type == "Bot"
        if (receipt := receipt_in(body)) and (is_bot or is_trusted(comment)):
            handled.update((last := receipt).handled)
            for request in requests:
                request.is_reply = False
        elif (command := _COMMAND.match(body)) and is_trusted(comment):
            text, by = body[command.end() :].strip(), comment.user.login if comment.user else None
            requests.append(Request(f"comment-{comment.id}", text, True, by))
    return Thread(subject, [each for each in requests if each.id not in handled], last)


def _reviews(pull: Pull, is_trusted: Callable[[_Comment], bool]) -> Iterator[Request]:
    """An approval asks for nothing, though a remark of its on a line does."""
    if pull.troubles:
        yield Request(red_id(pull.head_ref_oid))
    reviews = gh.get_all(f"pulls/{pull.number}/reviews", _Comment)
    for each in reviews:
        if each.state in ("CHANGES_REQUESTED", "COMMENTED") and each.body and is_trusted(each):
            yield Request(f"review-{each.id}", each.body)
    void = {each.id for each in reviews if each.state in ("PENDING", "DISMISSED")}
    for each in gh.get_all(f"pulls/{pull.number}/comments", _Comment):
        if each.pull_request_review_id not in void and is_trusted(each):
            place = f"{each.path}:{each.line}" if each.line else each.path
            yield Request(f"line-{each.id}", f"At {place}: {each.body}")


def _may_push(login: str) -> bool:
    """A comment's `author_association` will not do: a mere reader can be a MEMBER."""
    try:
        return gh.get(f"collaborators/{login}/permission", _Access).permission in ("admin", "write")
    except HandrailError as error:
        if "HTTP 404" in str(error):
            return False
        raise
