"""`github work`: one run for each thread, or a reply to the run that waits there.

It needs no token. A run's key is made of its requests, so a night that was cut off is taken up
again by the next, and nothing is paid for twice.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from handrail.api import branches
from handrail.api.client import Client, connect, load_to_run
from handrail.contract.building.values import digest
from handrail.github import labels
from handrail.github.inbox import PREFIX, Pull, Thread, red_id
from handrail.github.outbox import NewPull, Post
from handrail.github.receipts import Receipt
from handrail.records.failures import HandrailError
from handrail.report.markdown.escapes import code, fenced, literal
from handrail.report.model.causes import in_words
from handrail.report.model.review import Review, review_of
from handrail.report.model.view import RunView
from handrail.report.terminal.skipped import skipped_lines
from handrail.report.words import expected
from handrail.runs import results
from handrail.runs.pull_request_body import pull_request_body
from handrail.system.text import readable
from handrail.workspace.git.user_branches import UserBranches

_PATCH_CHARS = 20_000  # a comment may have 65,536
_AGAIN = "To try again, comment `/handrail`, and add anything that the agent should know."


def work_on(thread: Thread, options: Mapping[str, Any]) -> Post | None:
    """Raises where the cause is ours or the machine's. Then the next night tries again."""
    with connect(options) as client:
        night = _Night(client, thread, options)
        last = thread.last
        return night.reply(last.run, last) if last and last.run and last.question else night.start()


class _Night:
    def __init__(self, client: Client, thread: Thread, options: Mapping[str, Any]) -> None:
        self._client, self._subject, self._options = client, thread.subject, options
        self._requests, self._repo = thread.requests, Path(options["repo"])

    def start(self) -> Post:
        key = digest([self._subject.url, *(each.id for each in self._requests)])
        if stored := self._client.store.runs(key=key):
            return self._outcome(self._client.resume(stored[0].id))
        subject, options = self._subject, {**self._options, "key": key}
        note = "\n\n".join(each.text for each in self._requests if each.text)
        if isinstance(subject, Pull):
            # The checks ran on the branch merged with its base, so that is where they are red.
            options["onto" if subject.troubles else "base"] = f"origin/{subject.base_ref_name}"
            options = labels.with_labels(options, subject.labels) | {"note": note or None}
            options["accepted"] = options.pop("allow")  # nobody has seen what an agent will add
            view = branches.revise(self._with(options), subject.head_ref_name, options)
            return self._outcome(view)
        if UserBranches(self._repo).is_pushed(branch := f"{PREFIX}/{subject.number}"):
            return self._post(f"The work is on `{branch}`. Comment on its pull request.")
        ticket = to_builtins(subject) | {"body": f"{subject.body or ''}\n\n{note}".strip()}
        del ticket["type"]
        if any(each.is_reply for each in self._requests):  # a command outranks the ledger
            options["again"] = [str(subject.number)]
        workflow = load_to_run("backlog", options)
        return self._outcome(self._with(options).run(workflow, {"tickets": [ticket]}))

    def reply(self, run: str, last: Receipt) -> Post | None:
        """Other requests wait their turn, or two runs would add to one branch."""
        self._requests = [each for each in self._requests if each.is_reply]
        if not self._requests:
            return None
        if not self._client.store.runs(id=run):
            return self._post(f"Run `{run}` is no longer stored, so that reply is unused. {_AGAIN}")
        view = RunView.of(self._client.store, run)
        if last.question not in view.questions:  # a night that was cut off has given the reply
            return self._outcome(self._client.resume(run))
        step, asked = view.questions[last.question]
        replies = self._requests[-1:] if asked.options else self._requests
        text = "\n\n".join(each.text for each in replies if each.text)
        try:
            view = self._client.answer(run, text, step, who=replies[-1].by)
        except HandrailError as error:
            said = literal(view.redactor.redact(str(error)))
            return self._post(f"That reply is unused: {said}", run, asked.id)
        return self._outcome(view)

    def _outcome(self, view: RunView) -> Post:
        review = review_of(view, next(iter(view.lanes()), None))
        if view.status == "needs_input":
            return self._question(review)
        if view.status == "paused" and (why := view.announced.error) and why.kind == "budget_error":
            self._client.cancel(view.id)  # the next night would have the same budget
            said = literal(in_words(why, view.redactor))
            return self._post(f"The run was cancelled: {said}\n\n{_AGAIN}", view.id)
        if view.status not in ("succeeded", "failed", "cancelled"):
            raise HandrailError(f"run {view.id} is {view.status}: {review.reason}")
        if review.status != "succeeded":
            return self._post(f"{self._report(review)}\n\n{_AGAIN}", view.id)
        try:
            if isinstance(self._subject, Pull):
                return self._revised(review, self._subject)
            return self._fixed(review)
        except HandrailError as error:
            said = literal(view.redactor.redact(str(error)))
            return self._post(f"The work was not committed: {said}\n\n{_AGAIN}", view.id)

    def _question(self, review: Review) -> Post:
        view, redact = review.view, review.view.redactor.redact
        _, asked = next(iter(view.questions.values()))
        parts = [self._report(review)]
        if asked.doubts:
            patch = results.changes(self._client.settings, view, lane=review.address or None)
            parts += ["## The change", fenced(redact(readable(patch)), "diff", _PATCH_CHARS)]
        ways = [code(f"/handrail {each}") for each in asked.options or ["YOUR REPLY"]]
        parts += ["## Question", fenced(redact(f"{asked.question}\n{expected(asked)}"))]
        parts.append(f"To answer, comment {redact(' or '.join(ways))}.")
        return self._post("\n\n".join(parts), view.id, asked.id)

    def _fixed(self, review: Review) -> Post:
        view, users = review.view, UserBranches(self._repo)
        if not review.lane:
            skipped = fenced("\n".join(skipped_lines(view.start.skipped)[1:]))
            return self._post(f"No work was done:\n\n{skipped}\n\n{_AGAIN}", view.id)
        (made,) = results.apply_branches(self._client.settings, view, PREFIX, repo=self._repo)
        if made.error:
            raise HandrailError(made.error)
        post = self._post(self._report(review), view.id)
        if made.branch and made.commit:
            title = users.messages(made.commit, since=f"{made.commit}^")[0].partition("\n")[0]
            post.branch, post.pull = made.branch, NewPull(title, users.current())
            post.labels = labels.labels_for(review.proof)
        return post

    def _revised(self, review: Review, pull: Pull) -> Post:
        made = results.apply(self._client.settings, review.view, repo=self._repo)
        if UserBranches(self._repo).staleness(pull.head_ref_name):
            raise HandrailError("the branch has moved since the run began")
        post = self._post(self._report(review), review.view.id)
        post.branch = made.branch if made.commit else None
        post.labels = labels.labels_for(review.proof)
        if pull.troubles and not review.view.totals.calls:
            post.body = (
                f"Merged with its base, this passes the tests here. GitHub reported "
                f"{literal(', '.join(pull.troubles))}. If that stays, comment `/handrail` with "
                "what is to change."
            )
            # Or each night would merge the base again, for a check that cannot be seen from here.
            post.receipt.handled.append(red_id(made.commit or pull.head_ref_oid))
        return post

    def _with(self, options: Mapping[str, Any]) -> Client:
        return Client(self._client.settings, self._client.store, options)

    def _report(self, review: Review) -> str:
        return pull_request_body(self._client.settings, review)

    def _post(self, body: str, run: str | None = None, question: str | None = None) -> Post:
        receipt = Receipt([each.id for each in self._requests], run, question)
        return Post(self._subject.number, receipt, body)
