"""A person's word on doubts, which comes after the proofs that raised them were logged."""

from msgspec import structs

from handrail.records.events import QuestionAsked
from handrail.records.inputs import Answered
from handrail.records.proof import Proof


def settled(proof: Proof | None, asked: QuestionAsked, reply: Answered) -> Proof | None:
    """The proof with who accepted or rejected it, if its doubts were asked about."""
    if not proof or set(proof.doubts).isdisjoint(asked.doubts):
        return proof
    who = "accepted_by" if reply.value == "accept" else "rejected_by"
    return structs.replace(proof, **{who: reply.who})
