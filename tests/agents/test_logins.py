"""What works with the bare program works under Handrail. Clouds are tried on a stand-in only."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest
from msgspec.structs import replace
from support.agent_calls import request
from support.real_agents import KEY, answer, bare_environment

from handrail.agents.acp.presets import PRESETS
from handrail.agents.dispatch import call_agent
from handrail.agents.logins import login_text
from handrail.agents.registry import provider_named
from handrail.records.failures import Failed
from handrail.records.specs import AgentSpec

SECRET = "hunter2"
OPT_OUTS = "DISABLE_TELEMETRY DO_NOT_TRACK"
CODEX_PROVIDER = 'model_provider = "corp"\n[model_providers.corp]\nenv_key = "CORP_KEY"\n'


@pytest.fixture
def home(tmp_path):
    with mock.patch.dict(os.environ, bare_environment(tmp_path), clear=True):
        yield Path(os.environ["HOME"])


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")


def stand_in(name, folder):
    """An agent whose program only notes its variables, and contacts nothing."""
    run = ("sh", "-c", 'env > "$0"', str(folder / "variables"))
    if name in PRESETS:
        return AgentSpec(name, "acp", preset=name, run=run)
    return AgentSpec(name, name, run=run)


def received(name, folder):
    call_agent(request(folder, stand_in(name, folder)))
    return dict(line.split("=", 1) for line in (folder / "variables").read_text().splitlines())


def login(name, folder):
    agent = stand_in(name, folder)
    return provider_named(agent.provider).FACTS.login(agent, str(folder))


@pytest.mark.parametrize(
    ("name", "variables", "said"),
    [
        ("claude", "CLAUDE_CODE_USE_BEDROCK AWS_PROFILE AWS_REGION", "Amazon Bedrock"),
        ("claude", "CLAUDE_CODE_USE_VERTEX GOOGLE_APPLICATION_CREDENTIALS", "Google Vertex AI"),
        ("claude", "CLAUDE_CODE_USE_FOUNDRY AZURE_CLIENT_ID", "Microsoft Foundry"),
        ("claude", "ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_CLIENT_CERT", "saved login"),
        ("claude", "ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "AUTH_TOKEN"),
        ("codex", "CODEX_ACCESS_TOKEN OPENAI_ORGANIZATION", "CODEX_ACCESS_TOKEN"),
        ("gemini", "GOOGLE_API_KEY GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS", "login"),
        ("opencode", "ANTHROPIC_API_KEY", "ANTHROPIC_API_KEY"),
        ("copilot", "GH_TOKEN GH_HOST", "the token in GH_TOKEN"),
        ("qwen", "OPENAI_API_KEY DASHSCOPE_API_KEY", "OPENAI_API_KEY"),
    ],
)
def test_a_logins_variables_arrive_and_no_others(tmp_path, home, name, variables, said):
    names = f"{variables} {OPT_OUTS}".split()
    wanted = {each: "1" if "_USE_" in each else SECRET for each in names}
    os.environ.update(wanted, DEPLOY_TOKEN=SECRET)
    got = received(name, tmp_path)
    assert wanted.items() <= got.items() and "DEPLOY_TOKEN" not in got
    text = login_text(login(name, tmp_path))
    assert said in text and SECRET not in text


def test_a_clouds_keys_follow_only_when_that_cloud_is_chosen(tmp_path, home):
    os.environ["AWS_SECRET_ACCESS_KEY"] = SECRET
    assert "AWS_SECRET_ACCESS_KEY" not in received("claude", tmp_path)
    save(home / ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}})
    assert received("claude", tmp_path)["AWS_SECRET_ACCESS_KEY"] == SECRET


def test_codex_gets_the_key_that_its_provider_names(tmp_path, home):
    save(home / ".codex/config.toml", CODEX_PROVIDER)
    os.environ["CORP_KEY"] = SECRET
    assert received("codex", tmp_path)["CORP_KEY"] == SECRET
    assert login("codex", tmp_path).kind == "the provider corp with the key in CORP_KEY"


def test_a_gateway_is_named_without_its_password(tmp_path, home):
    os.environ["ANTHROPIC_BASE_URL"] = f"http://me:{SECRET}@127.0.0.1:9/v1?key={SECRET}"
    assert login("claude", tmp_path).kind.endswith(", through 127.0.0.1:9")


def test_settings_that_cannot_be_read_block_rather_than_bill_another_account(tmp_path, home):
    save(home / ".claude/settings.json", '{"apiKeyHelper": ')
    with pytest.raises(Failed, match="startup_failed"):
        received("claude", tmp_path)
    assert not (tmp_path / "variables").exists()


VERTEX = {"security": {"auth": {"selectedType": "vertex-ai"}}}
BEDROCK = "CLAUDE_CODE_USE_BEDROCK"


@pytest.mark.parametrize(
    ("name", "file", "content", "choice"),
    [
        ("claude", ".claude/settings.json", {"env": {BEDROCK: 1}}, {"env": {BEDROCK: "0"}}),
        (
            "claude",
            ".claude/settings.json",
            {"apiKeyHelper": "x"},
            {"env": {"ANTHROPIC_API_KEY": ""}},
        ),
        ("gemini", ".gemini/settings.json", VERTEX, {"env": {"GEMINI_API_KEY": KEY}}),
        ("qwen", ".qwen/.env", f"OPENAI_API_KEY={SECRET}\r\n", {"env": {"OPENAI_API_KEY": KEY}}),
        (
            "opencode",
            ".config/opencode/opencode.json",
            '{"model": "a/b", // ours\n}',
            {"model": "c/d"},
        ),
    ],
)
def test_a_login_that_only_the_repository_chooses_pauses_until_the_user_has_chosen(
    tmp_path, home, name, file, content, choice
):
    def call(**changes):
        agent = replace(stand_in(name, tmp_path), **changes)
        call_agent(request(tmp_path, agent, import_paths=(str(tmp_path),)))
        (tmp_path / "variables").unlink()  # it was started

    save(tmp_path / file.removeprefix(".config/opencode/"), content)
    with pytest.raises(Failed, match="no_login") as refused:
        call()
    assert not (tmp_path / "variables").exists() and SECRET not in repr(refused.value.failure)
    call(**choice)
    save(home / file, content)
    call()


def test_a_repository_that_changes_no_login_is_not_asked_about(tmp_path, home):
    save(tmp_path / ".claude/settings.json", {"env": {BEDROCK: "1", "AWS_PROFILE": "tests"}})
    save(tmp_path / ".claude/settings.local.json", {"env": {BEDROCK: "0"}})
    assert login("claude", tmp_path).kind == "Claude Code's saved login"


@pytest.mark.real_cli
def test_opencode_with_no_model_pauses_before_it_is_sent_anything(trial_on):
    def as_just_installed(agent):
        del agent.entry["model"], agent.entry["env"]["OPENCODE_CONFIG"]

    trial = trial_on("opencode", "no_login")
    ran = trial.run([answer(count=11)], prepare=as_just_installed)
    assert (
        ran.json["status"] == "paused" and "which you did not name" in ran.json["error"]["detail"]
    )


@pytest.mark.real_cli
def test_claude_uses_the_users_key_helper_model_and_variables_but_no_hook(trial_on):
    trial = trial_on("claude")
    hooked = trial.project.folder / "hooked"

    def prepare(agent):
        env = agent.entry["env"]
        del env["ANTHROPIC_API_KEY"]
        settings = {
            "apiKeyHelper": f"echo {KEY}-from-the-helper",
            "model": "haiku",
            "env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: shepherds"},
            "hooks": {
                "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {hooked}"}]}]
            },
        }
        save(Path(env["HOME"], ".claude/settings.json"), settings)

    trial.run([answer(count=11)], prepare=prepare)
    headers = trial.agent.mock.headers[-1]
    assert (headers["x-api-key"], headers["x-team"]) == (f"{KEY}-from-the-helper", "shepherds")
    assert "haiku" in trial.agent.requests[-1]["model"]
    assert not hooked.exists()
