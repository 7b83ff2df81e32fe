import json

import pytest

from handrail.contract.datatypes.answers import AnswerShape
from handrail.contract.datatypes.schemas import Schema
from handrail.evals.answer import read_answer
from handrail.records.failures import Failed

TEXT = {"type": "string"}
FINDING = {"type": "object", "properties": {"text": TEXT, "path": TEXT}, "required": ["text"]}
FIELDS = {
    "findings": {"type": "array", "items": {"anyOf": [TEXT, FINDING]}},
    "files_modified": {"type": "array", "items": TEXT},
    "note": TEXT,
    "owner": {"type": ["string", "null"]},
}
REQUIRED = ["findings", "files_modified"]
SHAPE = AnswerShape(Schema({"type": "object", "properties": FIELDS, "required": REQUIRED}))


def read(**fields):
    text = json.dumps({"status": "success", **dict.fromkeys(FIELDS), **fields})
    return read_answer(text, SHAPE).output


def test_null_stands_for_a_field_that_may_be_left_out():
    output = read(findings=[{"text": "slow", "path": None}])
    assert output == {"findings": [{"text": "slow"}], "files_modified": [], "owner": None}


@pytest.mark.parametrize("findings", [None, [{"text": None}]])
def test_null_is_not_taken_for_a_required_field(findings):
    with pytest.raises(Failed, match="findings"):
        read(findings=findings)
