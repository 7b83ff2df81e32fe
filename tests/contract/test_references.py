"""The check of expressions: it finds what cannot work, and passes whatever can."""

import pytest

from handrail import ContractError, load

KIND = {"type": "object", "required": ["kind"]}
UNION = {
    "oneOf": [
        {**KIND, "properties": {"kind": {"const": "refund"}, "amount": {"type": "number"}}},
        {**KIND, "properties": {"kind": {"const": "reply"}, "text": {"type": "string"}}},
    ]
}
CONTRACT = {
    "workspace": "none",
    "types": {"file": {"name": "path", "size": "integer", "parent": "file?"}},
    "inputs": {"files": "list(file)", "free": {"type": "object"}, "note": "string?"},
    "state": {"phase": ["draft", "final"], "count": {"type": "integer", "default": 0}},
    "steps": {
        "sort": {"goal": "Go", "output_schema": UNION},
        "loose": {"goal": "Go"},
        "run-it": {"run": "make"},
        "each": {
            "for_each": "inputs.files",
            "steps": {"fix": {"goal": "{{ item.name }}", "output": {"items": "list(string)"}}},
        },
        "both": {"parallel": {"a": {"goal": "Go", "output": {"ok": "boolean"}}, "b": {"ask": "?"}}},
    },
}


def problems(**steps):
    try:
        warnings = load({**CONTRACT, "steps": CONTRACT["steps"] | steps}).warnings
    except ContractError as error:
        return str(error)
    return "\n".join(map(str, warnings))


def in_a_gate(expression):
    output = {"verdict": ["approve", "revise"], "tags": "list(string)", "day": "date"}
    return problems(last={"goal": "Go", "output": output, "done": [{"assert": expression}]})


@pytest.mark.parametrize(
    "expression",
    [
        "output.verdict in ['approve', 'revise'] and output['verdict'] is eq 'approve'",
        "output.verdict.startswith('app') and output.verdict | upper == 'APPROVE'",
        "'app' in output.verdict and output.tags[0] == 'x' and output.tags[1:] == []",
        "output.day > '2024-10-11' and inputs.note is none and inputs.note != null",
        "inputs.free.anything.below == 3 and steps.loose.output.whatever",
        "inputs.files[0].parent.parent.size > 1.5 and inputs.files[-1].size == 2.0",
        "steps.sort.output.kind == 'reply' and steps.sort.output.text != ''",
        "steps.sort.output.get('extra') is none and (steps.sort.output.more | default(0)) == 0",
        "steps['run-it'].status == 'skipped' or steps['run-it'].output is none",
        "steps.each.lanes | selectattr('status', 'eq', 'failed') | list | length == 0",
        "steps.each.lanes | map(attribute='output.items') | sum(start=[]) | length < 9",
        "(steps.each.lanes | first).item.name == 'a' and steps.each.lanes[0].output.items == []",
        "steps.both.lanes.a.output.ok and steps.both.lanes.b.output.answer == 'yes'",
        "steps.both.lanes.values() | map(attribute='status') | unique | list == ['succeeded']",
        "inputs.files | groupby('size') | map(attribute='list') | list != []",
        "inputs.files | sort(attribute='size,name') | length > 0",
        "inputs.files | sum(attribute='size') < 9 and (inputs.files | max(attribute='size')).size",
        "diff.added + diff.modified == run.diff.added and 'x' not in diff.patch",
        "error is none or error.class == 'tool' or error.fields.gate == 'tests'",
        "state.phase != 'final' and state.count + 1 in range(3) and steps.last.output == output",
        "true if output.verdict == 'approve' else false",
    ],
)
def test_no_false_alarm(expression):
    assert in_a_gate(expression) == ""


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("outpt.verdict == 'approve'", 'unknown name "outpt"; did you mean "output"?'),
        ("output.verdict == approve", "a text needs its own quotes"),
        ("output['verdikt'] == 'approve'", 'did you mean "verdict"?'),
        ("'aprove' != output.verdict", "can never be 'aprove'"),
        ("output.verdict in ['approve', 'reject']", "can never be 'reject'"),
        ("output.verdict is eq 'aprove'", "can never be 'aprove'"),
        ("output.verdict", "must be of type boolean"),
        ("output.day > 2024-10-11", "would be a subtraction; write '2024-10-11'"),
        ("output.summary != ''", 'has no field "summary"'),
        ("state.count == '1'", "it is of type integer"),
        ("inputs.files.name == 'a'", "map(attribute='name')"),
        ("inputs.files[0].parent.nam == 'a'", 'did you mean "name"?'),
        ("steps.sort.output.kind == 'refnd'", 'did you mean "refund"?'),
        ("steps.sort.output.amout > 1", 'did you mean "amount"?'),
        ("steps.run_it.status == 'failed'", "['run-it']"),
        ("steps['run-it'].output.n == 1", "has no output"),
        ("steps.each.output.items == []", "read steps.each.lanes"),
        ("steps.each.lanes | selectattr('status', 'eq', 'success') | list == []", "never be"),
        ("steps.each.lanes | map(attribute='output.itms') | list == []", '"items"?'),
        ("steps.both.lanes.c.status == 'failed'", "expected one of: a, b"),
        ("item == 1", "outside a for_each"),
        ("error.class == 'timeout'", "can never be 'timeout'"),
        ("{{ output.verdict }}", "leave out {{ and }}"),
        ("[1, 2] | random == 1", 'no filter "random"'),
    ],
)
def test_what_cannot_work_is_found(expression, said):
    assert said in in_a_gate(expression)


def test_a_lane_knows_its_item_and_not_its_neighbours():
    lane = {
        "for_each": "inputs.files",
        "key": "item.nme",
        "steps": {"x": {"goal": "{{ item.sze }}"}},
    }
    found = problems(more=lane)
    assert '"name"?' in found and '"size"?' in found
    pair = {"x": {"goal": "Go"}, "y": {"goal": "{{ steps.x.output }}"}}
    assert '"x" cannot have run yet' in problems(more={"parallel": pair})
    assert "must be of type array" in problems(more={**lane, "for_each": "state.count"})


def test_a_later_step_of_a_loop_can_be_read_only_with_a_guard():
    def loop(goal, **write):
        back = {"when": "output.notes != ''", "to": "write", "max": 2}
        review = {"goal": "Go", "output": {"notes": "string"}, "next": back}
        return problems(write={"goal": goal, **write}, review=review)

    assert "has not run the first time round" in loop("{{ steps.review.output.notes }}")
    assert '"notes"?' in loop("{{ steps.review.output.note | default('') }}")
    assert loop("{{ steps.review.output.notes | default('') }}") == ""
    assert loop("{% if steps.review.output %}{{ steps.review.output.notes }}{% endif %}") == ""
    assert loop("{{ steps.review.output and steps.review.output.notes }}") == ""
    assert loop("{{ steps.review.output.notes }}", when="steps.review.status != 'pending'") == ""


def test_a_step_that_is_only_reached_backwards_can_read_the_later_one():
    assert not problems(
        start={"run": "make", "next": "review"},
        mend={"goal": "{{ steps.review.output.notes }}"},
        review={"goal": "Go", "output": {"notes": "string"}, "next": {"to": "mend", "max": 1}},
    )


def test_a_template_s_own_names_are_followed():
    loop = "{% set n = 1 %}{% for f in inputs.files %}{{ loop.index + n }} {{ f.NAME }}{% endfor %}"
    assert problems(last={"goal": loop.replace("NAME", "name")}) == ""
    assert '"name"?' in problems(last={"goal": loop.replace("NAME", "nme")})


def test_a_constant_that_state_cannot_hold_is_found():
    assert problems(last={"run": "make", "set": {"phase": "'final'"}}) == ""
    assert '"final"?' in problems(last={"run": "make", "set": {"phase": "'finl'"}})
