"""Looking under an encoding masks the secret alone, and finds none where there is none."""

import json

import pytest

from handrail.records.limits import trim
from handrail.system.redaction import MASK, Redactor

SECRET = "pa&ss/word-17"


@pytest.mark.parametrize(
    "form", ["pa\\u0026ss\\/word-17", "pa%26ss%2Fword-17", "pa&\x1b[1mss/word-17"]
)
def test_the_text_round_it_is_kept(form):
    before, after = "a\\n%20\x1b[0m\r\n+b ", " c\\t\\u00e9"
    assert Redactor([SECRET]).redact(before + form + after) == before + MASK + after


def test_json_in_json_stays_valid():
    text = json.dumps({"event": '{"note": "one\\npa\\u0026ss/word-17\\ntwo"}'})
    event = json.loads(Redactor([SECRET]).redact(text))["event"]
    assert json.loads(event) == {"note": f"one\n{MASK}\ntwo"}


@pytest.mark.parametrize(
    "text", ["http://localhost:8080?to=a%40b.example", "100%25 \\ud83d \\u00 %zz", "C:\\users\\new"]
)
def test_ordinary_text_is_kept(text):
    assert Redactor([SECRET]).redact(text) == text


def test_a_cut_breaks_no_word():
    assert trim("one two three four five", 12) == "one \n[... 14 characters cut ...]\n five"
    assert trim("x" * 20, 4) == "xx\n[... 16 characters cut ...]\nxx"
