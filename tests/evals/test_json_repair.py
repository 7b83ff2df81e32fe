import json
import random
from pathlib import Path

import pytest

from handrail.evals.json_repair import parse_object
from handrail.evals.meaning import changed_meaning
from handrail.records import limits
from handrail.records.failures import Failed
from handrail.system.text import readable

GOOD = '{"status": "success"}'
RECORDED = Path(__file__).parents[1] / "fixtures" / "small_model_answers.jsonl"


def refusal(text):
    with pytest.raises(Failed) as caught:
        parse_object(text)
    assert caught.value.failure.kind == "validation_error"
    return caught.value.failure


@pytest.mark.parametrize(
    ("text", "repairs"),
    [
        (f"\ufeff {GOOD}\r\n", []),
        (f"```json\r\n{GOOD}\r\n```", ["fence"]),
        (f"Here's the 5\" answer: {GOOD} Bye.", ["prose"]),
        (f"Filled {{name}}, ${{HOME}}, {{{{ x }}}} and {{}} [1].\n- [x] a[1:2]\n{GOOD}", ["prose"]),
        (f"\x1b[32mok\x1b[0m\n{GOOD}", ["prose"]),
        ('Done:\n```\n{"status": "success",\n}\n```', ["fence", "prose", "trailing_comma"]),
    ],
)
def test_free_repairs(text, repairs):
    assert parse_object(text) == ({"status": "success"}, repairs)


def test_strings_are_never_repaired():
    text = '{"a": ",} ,] ``` \\" {\\ud83d\\ude00", "b": [1,],}'
    assert parse_object(text) == ({"a": ',} ,] ``` " {😀', "b": [1]}, ["trailing_comma"])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" \n", "no_answer"),
        ("I cannot do {that}.", "invalid_json"),
        ("{'a': 1}", "invalid_json"),
        ('{"a": [,]}', "invalid_json"),
        ('{"a": [1,,]}', "invalid_json"),
        ('{"a": NaN}', "invalid_json"),
        ('{"a": -Infinity}', "invalid_json"),
        ('{"a": 1e999}', "invalid_json"),
        ('{"a": 18446744073709551616}', "invalid_json"),
        ('{"a": "\\ud800"}', "invalid_json"),
        ('{"a": "\ud800"}', "invalid_json"),
        ('{"\\ud800": 1, "\\ud800": 2}', "invalid_json"),
        (f"{{broken: {GOOD}}}", "invalid_json"),
        (f'"a": 1, "b": {GOOD}', "invalid_json"),
        (f'{GOOD}, "error": "x"', "invalid_json"),
        (f"a: {GOOD}}}", "invalid_json"),
        (f'{{"a": {GOOD}', "truncated"),
        (f'{GOOD} {{"status": "fai', "truncated"),
        (f"[{GOOD}", "truncated"),
        (f'{{"status": "failed"}} e.g. {GOOD}', "multiple_objects"),
        (f"{{status: failed}} e.g. {GOOD}", "multiple_objects"),
        (f"status: failed\nexample: {GOOD}", "multiple_objects"),
        (f"[{GOOD}]", "not_an_object"),
        (f'See [1, "]", {GOOD}]', "not_an_object"),
        (json.dumps(GOOD), "not_an_object"),
        ("null", "not_an_object"),
    ],
    ids=ascii,
)
def test_refusals(text, code):
    assert refusal(text).code == code


def test_duplicate_key_is_named():
    message = refusal('{"a": {"x": 1, "b": 1, "\\u0062": 2}}').message
    assert message == "validation_error: duplicate_key=b"


@pytest.mark.parametrize("prose", ["", "Here: "])
def test_limits(prose):
    def nested(depth):
        return prose + '{"a":' * depth + "1" + "}" * depth

    assert parse_object(nested(limits.NESTING))
    assert refusal(nested(limits.NESTING + 1)).code == "too_deep"
    assert refusal(nested(200_000)).code == "too_deep"
    assert refusal(prose + '{"a": ' + "9" * 5000 + "}").code == "invalid_json"
    assert refusal(f'{{"a": "{"é" * (limits.ANSWER_BYTES // 2)}"}}').code == "answer_too_large"


def test_recorded_small_model_answers():
    """The verdicts are model-labelled. Those about the schema need an object to be judged on."""
    for line in RECORDED.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        verdict = row["format_verdict"]
        if verdict not in ("valid", "valid_after_stripping", "bad_enum", "missing_field"):
            assert refusal(row["text"]).code in ("invalid_json", "truncated", "multiple_objects")
            continue
        answer, repairs = parse_object(row["text"])
        assert (answer["status"] != "success") == (verdict == "bad_enum")
        assert (len(answer) < 5) == (verdict == "missing_field")
        if verdict.startswith("valid"):
            assert bool(repairs) == (verdict == "valid_after_stripping")


def meaning(original, **repaired):
    return changed_meaning(original, repaired, lambda path: path[-1] == "verdict")


@pytest.mark.parametrize(
    "original",
    [
        '{"status": "success", "ok": true, "n": "0.5", "notes": ["it\'s }", "b"]}',
        "Sure:\n{'status': 'success', 'ok': True, 'n': 0.5, 'notes': ['it\\'s }', 'b',]}",
        "{status: success, // it's {\n ok: true /* ] */\n n: 5e-1, notes: [\"it's }\", b]}",
        'Here it is.\n```yaml\nstatus: success\nok: true\nn: 0.5\nnotes:\n- "it\'s }"\n- b\n```',
        'status: success\r\nok: true\r\n\r\nn: 0.5\r\nnotes: ["it\'s }", b]\r\nThanks!',
    ],
)
def test_reformat_may_change_only_the_form(original):
    same = {"status": "success", "ok": True, "n": 0.5, "notes": ["it's }", "b"]}
    assert meaning(original, **same) is None
    for change, reason in [
        ({"status": "failed"}, "status has another value"),
        ({"ok": 1}, "ok has another value"),
        ({"n": 5}, "n has another value"),
        ({"notes": ["b"]}, "notes had 2 items and now has 1"),
        ({"notes": ["b", "it's }"]}, "notes.0 has another value"),
        ({"order": "success"}, "order is not in the original"),
    ]:
        assert meaning(original, **same | change) == reason
    del same["ok"]
    assert meaning(original, **same) == "ok was dropped"


def test_reformat_may_quote_prose_but_decides_nothing_from_it():
    prose = "No success: I cannot approve, true. Order 1234.5 was\nlate."
    assert meaning(prose, summary="Order 1234.5 was late.", total=1234.5, extra=None) is None
    for field in [{"status": "success"}, {"a": {"verdict": "approve"}}, {"ok": True}, {"x": []}]:
        assert "cannot come from prose" in meaning(prose, **field)
    for value in [1234, 5, "early", "", {}]:
        assert meaning(prose, total=value) == "total is not in the original"


@pytest.mark.parametrize(
    "original",
    [
        "",
        '{"status": "success"',
        "{'status': 'success', 'note': 'a }",
        "status: success\nnotes: [a, b",
        "status: success\nnote: 'cut",
        "{status: failed, status: success}",
        "status: failed\nstatus: success",
        "status: success\nOr rather\nstatus: unknown",
        f"status: unknown\nFor example {GOOD}",
        f"{{status: failed}} {GOOD}",
    ],
)
def test_reformat_of_a_cut_or_ambiguous_original_is_refused(original):
    assert "cannot be read safely" in meaning(original, status="success")


def random_value(rng, depth):
    if depth and rng.random() < 0.6:
        return random_object(rng, depth - 1) if rng.random() < 0.6 else [random_value(rng, 0)]
    text = "".join(rng.choices("{}[],:\"'\\`#/ \né😀a", k=rng.randint(0, 6)))
    return rng.choice([text, text, rng.randint(-9, 9), rng.random(), True, None, {}])


def random_object(rng, depth=3):
    return {f"k{n}": random_value(rng, depth) for n in range(rng.randint(1, 3))}


def test_fuzz_wrapped_answers_survive_and_cut_ones_never_do():
    rng = random.Random(1)
    for _ in range(1000):
        answer = random_object(rng)
        text = json.dumps(answer, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
        before = rng.choice(["", "```json\n", "For {name} [1]: "])
        assert parse_object(before + text + rng.choice(["", "\n```", " Done."]))[0] == answer
        assert meaning(before + text, **answer) is None
        assert meaning(repr(answer), **answer) is None
        cut = before + text[: rng.randrange(1, len(text))]
        assert refusal(cut).code == "truncated"
        assert "truncated" in meaning(cut, **answer)


@pytest.mark.slow
def test_fuzz_damage_gives_an_outer_object_or_a_refusal():
    rng = random.Random(2)
    for _ in range(4000):
        text = json.dumps({"outer": random_object(rng), "outer2": random_object(rng)})
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *"{}[]\"',:\\\n"]) + text[at + 1 :]
        assert meaning(text, status="success")
        try:
            answer, _ = parse_object(text)
        except Failed:
            continue
        assert any(len(key) > 3 for key in answer), text


def test_a_byte_that_is_not_utf8_stays_in_the_answer_as_text():
    text = readable(b'{"a": "caf\xe9", "b": "\\\\\xff \\\\xff"}')
    assert parse_object(text) == ({"a": r"caf\xe9", "b": r"\\xff \xff"}, [])
