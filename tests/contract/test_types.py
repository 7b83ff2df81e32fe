"""The type shorthand, and Pydantic models in its place."""

import random
from typing import Literal

import pytest
from pydantic import BaseModel, Field

import handrail
from handrail.contract.datatypes.types import BUILT_IN

SAMPLES = {  # a value that fits, and one that nearly does
    "string": ("1", 1),
    "integer": (1, 1.5),
    "number": (0.9, "0.9"),
    "boolean": (False, 0),
    "proof.doubt": ("flaky", "unsure"),
    "proof.kind": ("docs", "doc"),
    "revision": ("main", 1),
    "handrail.ticket": (
        {"id": "a", "task": "Go", "text_hash": "", "finished": False}
        | dict.fromkeys(("kind", "test", "closes"))
        | {name: [] for name in ("allow", "depends_on", "stacked_on")},
        {"id": "a"},
    ),
    "date": ("2024-02-29", "2023-02-29"),
    "datetime": ("2024-02-29T10:00:00Z", "2024-02-29"),
    "uuid": ("123e4567-e89b-12d3-a456-426614174000", "123e4567"),
    "path": ("src/a b.py", "src/../../a"),
    "handoff": (
        {"goal": "Go", "constraints": [], "artifacts": [], "done_criteria": []},
        {"goal": "Go"},
    ),
}


def output_of(written, types=None):
    contract = {"types": types or {}, "steps": {"a": {"goal": "Go", "output": {"x": written}}}}
    return handrail.load(contract).steps[0].output


def random_shorthand(rng, depth):
    """With a value that fits it, and one that does not."""
    if not depth:
        name = rng.choice(list(BUILT_IN))
        return name, *SAMPLES[name]
    text, good, bad = random_shorthand(rng, depth - 1)
    space = rng.choice(["", " "])
    if rng.random() < 0.4:
        return f"{text}{space}?", rng.choice([good, None]), bad
    return f"list{space}({space}{text}{space})", [good, good], [good, bad]


def test_fuzz_a_type_takes_what_it_describes_and_no_more():
    rng = random.Random(1)
    for _ in range(300):
        text, good, bad = random_shorthand(rng, rng.randrange(5))
        schema = output_of(text)
        assert not schema.misfits({"x": good}), text
        assert schema.misfits({"x": bad}), text
        assert bool(schema.misfits({})) != text.endswith("?"), text


def test_fuzz_damaged_shorthand_is_refused_or_is_still_a_type():
    rng, refused = random.Random(2), 0
    for _ in range(500):
        text = list(random_shorthand(rng, rng.randrange(4))[0])
        at = rng.randrange(len(text))
        text[at : at + rng.randrange(2)] = rng.choice(["", "(", ")", "?", "[]", ",", "\n", "é\0"])
        try:
            schema = output_of("".join(text))
        except handrail.ContractError:
            refused += 1
        else:
            assert schema.misfits({"x": {"no type": "takes this"}}), text
    assert 250 < refused < 500


@pytest.mark.slow
def test_fuzz_any_data_as_a_type_is_a_schema_or_a_problem():
    keys = ["type", "$ref", "oneOf", "anyOf", "allOf", "enum", "properties", "required", "items"]
    keys += ["default", "$defs", "const", "format", "additionalProperties", "a", "b?"]
    leaves = ["string", "object", "array", "own", "list(own)", "#", "#/$defs/own", 1, True, None]
    rng, accepted = random.Random(3), 0

    def data(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(leaves)
        if rng.random() < 0.25:
            return [data(depth - 1) for _ in range(rng.randrange(3))]
        return {rng.choice(keys): data(depth - 1) for _ in range(rng.randint(1, 3))}

    for _ in range(600):
        written = data(3)
        step = {"goal": "Go", "output": written if rng.random() < 0.3 else {"x": written}}
        own = rng.choice(["string", {"a": "own?"}, written])
        contract = {"types": {"own": own}, "steps": {"a": step}}
        contract[rng.choice(["inputs", "state"])] = rng.choice([{"x": written}, {}, written])
        if rng.random() < 0.2:
            step["when"], step["done"] = "inputs.x[0].a == 1", [{"assert": "output.x.a == 's'"}]
        try:
            output = handrail.load(contract).steps[0].output
        except handrail.ContractError:
            continue
        except Exception as error:
            error.add_note(repr(contract))
            raise
        accepted += 1
        if output:
            output.misfits(output.with_nulls({"x": data(2)}))
    assert accepted > 20


@pytest.mark.parametrize(
    ("written", "good", "bad"),
    [
        (["yes", "no"], "no", False),
        ({"enum": ["a", "b"]}, "a", {"enum": "a"}),
        ({"name": "string", "age?": ["young", "old"]}, {"name": "n"}, {"name": "n", "more": 1}),
        ({"type": ["bug", "task"]}, {"type": "bug"}, "bug"),
        ({"type": "list(path)", "minItems": 1}, ["a"], []),
        ("tree", {"below": [{"below": []}]}, {"below": [{"below": [1]}]}),
    ],
)
def test_other_ways_to_write_a_type(written, good, bad):
    schema = output_of(written, {"tree": {"below": "list(tree)"}})
    assert not schema.misfits({"x": good}) and schema.misfits({"x": bad})


def test_a_reference_is_never_fetched(tmp_path):
    (tmp_path / "other.json").write_text('{"type": "string"}')
    with pytest.raises(handrail.ContractError, match="not a valid schema"):
        output_of({"$ref": (tmp_path / "other.json").as_uri()})


class Line(BaseModel):
    count: int = Field(gt=0)
    note: str | None = None


class Order(BaseModel):
    kind: Literal["sale", "refund"]
    lines: list[Line]


class Bundle(Order):
    parts: "list[Bundle]" = []


@pytest.mark.parametrize("model", [Order, Bundle])
@pytest.mark.parametrize("how", ["output", "output_schema", "types"])
def test_a_pydantic_model_is_an_output_schema(project, model, how):
    def load(gate):
        shape = {"output": model.__name__} if how == "types" else {how: model}
        step = {"goal": "Go", "done": [{"assert": gate}], **shape}
        contract = {"workspace": "none", "steps": {"a": step}, "outputs": {"it": "steps.a.output"}}
        types = {model.__name__: model} if how == "types" else None
        return handrail.load(contract, agent=project.agent, types=types)

    with pytest.raises(handrail.ContractError, match='did you mean "count"'):
        load("output.lines[0].cont > 1")
    answers = [{"answer": {"kind": "sale", "lines": [{"count": n}]}} for n in (0, 2)]
    project.script({"a": answers})
    result = handrail.run(load("output.lines[0].note is none"), repo=project.repo)
    assert model(**result.outputs["it"]).lines == [Line(count=2)]
    assert "field=lines[0].count" in project.calls()[1]["feedback"][0]["message"].replace('"', "")
