"""Each real program's words for an API's error get the right class, and outages are ridden out."""

import os
import time

import pytest
from support.agent_calls import envelope, request
from support.real_agents import KEY, answer, real_agent

from handrail.agents.dispatch import call_agent
from handrail.records.specs import AgentSpec

pytestmark = pytest.mark.real_cli

DONE = answer(count=11)
OUTAGE_SECONDS = float(os.environ.get("OUTAGE_SECONDS", 6))
READ = {"read": "src/a.txt"}


def on_a_subscription(agent):
    del agent.entry["env"]["ANTHROPIC_API_KEY"]
    agent.entry["env"]["CLAUDE_CODE_OAUTH_TOKEN"] = KEY


def test_claude_is_throttled_on_a_subscription(trial_on):
    trial = trial_on("claude", "rate_limited")
    trial.run([{"status": 429}], prepare=on_a_subscription)
    assert "not your usage limit" in trial.evidence()[0].failure.detail


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (429, "Usage credits are required for long context requests.", "quota"),
        (400, "Output blocked by content filtering policy", "refused"),
    ],
)
def test_claude(trial_on, status, message, code):
    trial_on("claude", code).run(
        [{"status": status, "message": message}], prepare=on_a_subscription
    )


def test_gemini_has_exhausted_its_capacity(trial_on):
    message = "You have exhausted your capacity on this model. Your quota will reset after 8h44m7s."
    trial, began = trial_on("gemini", "quota"), time.time()
    trial.run([{"status": 429, "message": message}])
    assert began <= trial.evidence()[0].failure.retry_at - (8 * 3600 + 44 * 60 + 7) <= time.time()


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (
            {
                "status": 429,
                "error": {"type": "usage_limit_reached", "plan_type": "business"},
                "headers": {
                    "x-codex-rate-limit-reached-type": "workspace_member_usage_limit_reached"
                },
            },
            "spend cap",
        ),
        ({"status": 429, "error": {"type": "usage_not_included"}}, "upgrade to Plus"),
    ],
)
def test_codex_is_blocked_by_its_plan(trial_on, step, words):
    trial = trial_on("codex", "quota")
    trial.run([step])
    assert words in trial.evidence()[0].failure.detail


def test_codex_says_how_long_to_wait(trial_on):
    message = "Rate limit reached for tokens per min. Please try again in 11.054s."
    trial, began = trial_on("codex", "rate_limited"), time.time()
    trial.run([{"failed": {"code": "rate_limit_exceeded", "message": message}}])
    assert began <= trial.evidence()[0].failure.retry_at - 11.054 <= time.time()


def test_geminis_context_overflows(trial_on, tmp_path):
    with real_agent("gemini", tmp_path, [DONE]) as agent:
        spec, too_long = AgentSpec("gemini", **agent.entry), envelope(goal="sheep " * 10**6)
        result = call_agent(request(tmp_path, spec, envelope=too_long, timeout=240))
    assert result.failure.code == "context_full"


def test_gemini_detects_a_loop(trial_on):
    trial_on("gemini", "looping").run([READ])


def test_turns_are_priced_one_by_one(trial_on):
    """Three turns of 100,000 tokens do not cost what one request of 300,000 does."""
    import genai_prices

    def price(turns):
        usage = genai_prices.Usage(input_tokens=100_000 * turns, output_tokens=10 * turns)
        return float(genai_prices.calc_price(usage, "gpt-5.4").total_price)

    def name_no_model(agent):
        del agent.entry["model"]
        agent.entry["args"] = ["-c", 'model="gpt-5.4"']

    used = {"usage": [100_000, 0, 10, 0]}
    script = [{"shell": "ls", **used}] * 2 + [{"text": '{"status":"success","count":1}', **used}]
    ran = trial_on("codex").run(script, prepare=name_no_model)
    assert ran.json["usage"]["usd"] == pytest.approx(3 * price(1))
    assert price(3) > 1.5 * 3 * price(1)


def with_its_own_retries(agent):
    """As it is installed. The other tests turn them off, to be quick."""
    env = agent.entry["env"]
    env.pop("CLAUDE_CODE_MAX_RETRIES", None)
    if "CODEX_HOME" in env:
        retries = ("request_max_retries=4", "stream_max_retries=5")
        agent.entry["args"] = [a for r in retries for a in ("-c", f"model_providers.mock.{r}")]


@pytest.mark.parametrize("name", ["claude", "codex", "api-openai", "api-anthropic"])
def test_a_429_in_mid_conversation(trial_on, name):
    answers = iter([{"status": 429, "retry_after": 1}])
    script = [READ, READ, READ, lambda body: next(answers, DONE)]
    trial = trial_on(name)
    ran = trial.run(script, prepare=with_its_own_retries, retries={"tool": 0, "wait": "1m"})
    if name != "codex":  # which does not itself repeat a request after a 429
        assert (ran.steps["work"]["attempts"], len(trial.agent.requests)) == (1, 5)


@pytest.mark.parametrize("name", ["claude", "codex", "api-anthropic"])
def test_an_outage_is_waited_out(trial_on, name):
    times = []

    def overloaded(body):
        times.append(time.monotonic())
        return DONE if times[-1] > times[0] + OUTAGE_SECONDS else {"status": 529}

    ran = trial_on(name).run(
        [overloaded], prepare=with_its_own_retries, retries={"tool": 0, "wait": "15m"}
    )
    print(f"{len(times)} requests in {ran.steps['work']['attempts']} attempts")
    assert times[-1] - times[0] > OUTAGE_SECONDS
