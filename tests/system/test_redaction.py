import json

import pytest

from handrail.system.redaction import MASK, Redactor
from handrail.system.text import one_line, printable

BODY = "aB3dE6gH9j" * 10
PEM = "RSA PRIVATE KEY-----"
# Put together here, so that this file holds no secret's shape.
SECRETS = [
    ("private-key", f"-----BEGIN {PEM}\n{BODY[:64]}\n{BODY[:20]}\n-----END {PEM}"),
    ("private-key", f"-----BEGIN {PEM}\n{BODY[:64]}"),
    ("aws-access-key", "AKIA" + BODY[:16].upper()),
    ("aws-secret-key", "aws_secret_access_key = " + BODY[:40]),
    ("github-token", "ghp_" + BODY[:36]),
    ("github-token", "github_pat_" + BODY[:82]),
    ("gitlab-token", "glpat-" + BODY[:20]),
    ("anthropic-key", "sk-ant-api03-" + BODY),
    ("openai-key", "sk-proj-" + BODY),
    ("openai-key", "sk-" + BODY[:48]),
    ("slack-token", "xoxb-123-" + BODY[:24]),
    ("slack-webhook", "https://hooks.slack.com/services/T0/B0/" + BODY[:30]),
    ("google-key", "AIza" + BODY[:35]),
    ("google-token", "ya29." + BODY),
    ("stripe-key", "sk_live_" + BODY[:24]),
    ("npm-token", "npm_" + BODY[:36]),
    ("pypi-token", "pypi-Ag" + BODY),
    ("huggingface-token", "hf_" + BODY[:34]),
    ("sendgrid-key", f"SG.{BODY[:22]}.{BODY[:43]}"),
    ("jwt", f"eyJ{BODY[:20]}.eyJ{BODY[:20]}.{BODY[:43]}"),
    ("url-password", f"postgres://app:{BODY[:12]}" + "@db.internal/app"),
]


@pytest.mark.parametrize(("kind", "secret"), SECRETS, ids=[kind for kind, _ in SECRETS])
def test_shapes_are_masked_in_prose_diffs_and_json(kind, secret):
    redactor, nested = Redactor(), json.dumps({"a": json.dumps([f"key:\n{secret}"])})
    for text in (f"it is {secret}, so", f"+{secret}\n", f"\x1b[1m{secret}", nested):
        masked = redactor.redact(text)
        assert redactor.find(text) == kind
        assert BODY[:8].lower() not in masked.lower()
        assert redactor.find(masked) is None
    assert MASK in json.loads(json.loads(redactor.redact(nested))["a"])[0]


@pytest.mark.parametrize(
    ("host", "kind"),
    [
        ("example.com", None),
        ("db.example.org:5432", None),
        ("db.example", None),
        ("shop.test", None),
        ("example.com.internal", "url-password"),
        ("myexample.com", "url-password"),
    ],
)
def test_a_login_at_a_reserved_name_is_masked_but_is_no_finding(host, kind):
    text = f"https://app:{BODY[:12]}@{host}/a"
    assert Redactor().find(text) == kind
    assert Redactor().redact(text) == f"https://app:{MASK}@{host}/a"


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "123e4567-e89b-12d3-a456-426614174000",
        "task-" + BODY,
        "postgres://postgres:postgres@localhost/test",
        "https://user:${PASSWORD}@example.com",
        "http://localhost:8080/a@b",
        f'HEADER = "-----BEGIN {PEM}"',
    ],
)
def test_ordinary_text_is_kept(text):
    assert Redactor().redact(text) == text


def test_values_of_secret_variables_are_masked(monkeypatch):
    secret = 'pa"ss\\wörd-1'
    monkeypatch.setenv("DB_PASSWORD", secret)
    harmless = {"TOKEN_FILE": "some-file-name", "A_KEY": "short", "SSH_KEY": "~/.ssh/id_rsa"}
    redactor = Redactor.from_environment(extra={"MY_TOKEN": "another-value", **harmless})
    assert redactor.redact_data({secret: ["another-value", 1]}) == {MASK: [MASK, 1]}
    assert json.loads(redactor.redact(json.dumps([secret]))) == [MASK]
    assert redactor.find(" ".join(harmless.values())) is None


def test_patterns_keep_json_valid_and_never_loop():
    assert json.loads(Redactor(patterns=[r"\d{4}"]).redact('[1234, "\\u1234"]')) == [MASK, MASK]
    assert Redactor(patterns=["[A-Z]*"]).redact("a BC") == f"a {MASK}"


def test_terminal_commands_are_shown_as_text():
    assert printable("é\t\x1b[2J\r\u202e\n") == "é\t\\x1b[2J\\r\\u202e\n"
    assert one_line("a\nb") == "a\\nb"


def test_data_nested_past_the_stack_is_cut():
    deep = json.loads("[" * 700 + '"text"' + "]" * 700)
    kept = json.dumps(Redactor.from_environment().redact_data(deep))
    assert kept == "[" * 200 + '"[nested too deeply]"' + "]" * 200
