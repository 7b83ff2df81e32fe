"""The real Codex program, from its PyPI package, aimed at a mock model on loopback.

    script = {"packages/api": [{"shell": "ls"}, answer(summary="fine")], "": [{"status": 500}]}
    with mock_codex(tmp_path, script) as codex:
        codex.entry  # for a contract's `agents:`
        codex.env  # or, for `--agent codex`: the variables to give the handrail process
        codex.mock.requests, codex.prompts

mock_responses.py describes scripts. Each call starts at its script's first step; `attempts` gives
each new call a script of its own. Run these tests under scripts/loopback-only.sh.
"""

import json
import os
import threading
from contextlib import contextmanager
from dataclasses import dataclass

from support.mock_responses import MockResponses

KEY = "dummy-key-for-the-mock"
MODEL = "mock-model"
# Everything that would reach another host is off, and so are Codex's own retries.
_CONFIG = """\
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
chatgpt_base_url = "{url}"
openai_base_url = "{url}"
analytics.enabled = false
feedback.enabled = false
otel = {{exporter = "none", trace_exporter = "none", metrics_exporter = "none"}}
features = {{plugins = false, remote_plugin = false, apps = false, in_app_updates = false}}

[model_providers.mock]
name = "mock"
base_url = "{url}"
env_key = "CODEX_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


@dataclass
class MockCodex:
    mock: MockResponses
    entry: dict
    env: dict
    config: os.PathLike

    @property
    def prompts(self):
        """Our prompt, once for each call."""
        bodies = [request["body"] for request in self.mock.requests if request["body"]]
        return list({_thread(body): prompt_of(body) for body in bodies}.values())


@contextmanager
def mock_codex(folder, script):
    from codex_cli_bin import bundled_codex_path

    program, home = bundled_codex_path(), folder / "codex-home"
    home.mkdir()
    with MockResponses(script) as mock:
        config = home / "config.toml"
        config.write_text(_CONFIG.format(model=MODEL, url=mock.base_url), encoding="utf-8")
        own = {"HOME": str(home), "CODEX_HOME": str(home), "CODEX_API_KEY": KEY}
        own |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        entry = {"provider": "codex", "run": str(program), "env": own}
        path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
        yield MockCodex(mock, entry, {**own, "PATH": path}, config)


def answer(status="success", **fields):
    """The step in which the model gives its final answer."""
    return {"text": json.dumps({"status": status, **fields})}


def attempts(*scripts):
    """A script whose first call follows the first list of steps, and so on; the last repeats."""
    calls, lock = {}, threading.Lock()

    def step(body, n):
        with lock:
            steps = scripts[min(calls.setdefault(_thread(body), len(calls)), len(scripts) - 1)]
        return steps[min(n, len(steps) - 1)]

    return step


def prompt_of(body):
    messages = [item for item in body["input"] if item.get("role") == "user"]
    return messages[-1]["content"][-1]["text"]


def _thread(body):
    return body.get("client_metadata", {}).get("thread_id") or body.get("prompt_cache_key")
