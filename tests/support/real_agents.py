"""Each real agent, aimed at a mock model on loopback, behind one script language.

    with real_agent("claude", tmp_path, [{"write": "a.txt", "content": "hi"}, answer()]) as agent:
        agent.entry  # for a contract's `agents:`
        agent.requests  # the bodies that the model got

The steps are those of mocklib.py, and: {"write": PATH, "content": TEXT}, {"read": PATH},
{"shell": COMMAND}, {"mcp": "SERVER/TOOL", "input": {...}}, {"answer": {...}} and
{"text": TEXT, "ending": "refusal" or "length"}. A step may also be a function, from the body of
the request to a step.
Only the project's own installs are run, with a scratch home, a dummy key and no telemetry.
"""

import json
import os
import re
import shlex
import shutil
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

from support.codex import mock_codex
from support.mock_anthropic import Anthropic
from support.mock_gemini import Gemini
from support.mock_openai import OpenAIChat
from support.mock_responses import DEFAULT_ERRORS, SERVER_ERROR

TOOLS = Path(__file__).parents[2] / ".tools" / "node_modules" / ".bin"
NOTES = [sys.executable, str(Path(__file__).with_name("mcp_notes.py"))]
KEY = "dummy-key-for-the-mock"
AGENTS = ("codex", "claude", "gemini", "opencode", "copilot", "qwen", "api-openai", "api-anthropic")
_PROGRAMS = "node git bwrap sh bash zsh env grep cat touch sleep ls nl tail seq mkdir rm mv sed"
# The names of each agent's tools and of their arguments.
_DIALECTS = {
    "claude": ("Write", "Read", "file_path", "Bash", "mcp__{}__{}"),
    "gemini": ("write_file", "read_file", "file_path", "run_shell_command", "mcp_{}_{}"),
    "opencode": ("write", "read", "filePath", "bash", "{}_{}"),
    "copilot": ("create", "view", "path", "bash", "{}-{}"),
    "qwen": ("write_file", "read_file", "file_path", "run_shell_command", "mcp__{}__{}"),
    "api": ("write_file", "read_file", "path", "shell", "mcp__{}__{}"),
}
_HANDLERS = {"claude": Anthropic, "api-anthropic": Anthropic, "gemini": Gemini}
_ENDINGS = {
    Anthropic: {"refusal": "refusal", "length": "max_tokens"},
    Gemini: {"refusal": "SAFETY", "length": "MAX_TOKENS"},
    OpenAIChat: {"refusal": "content_filter", "length": "length"},
}


def answer(status="success", **fields):
    return {"answer": {"status": status, **fields}}


def installed(name):
    program = TOOLS / name
    assert program.exists(), f"{name} is missing: run scripts/install-agents.sh"
    return str(program)


def bare_environment(folder):
    """Nothing of this machine's user: no login, no key, no proxy and none of their programs."""
    home, programs = folder / "home", folder / "programs"
    for made in (home, programs):
        made.mkdir(exist_ok=True)
    for name in _PROGRAMS.split():
        if not (programs / name).exists() and (found := shutil.which(name)):
            (programs / name).symlink_to(os.path.realpath(found))
    return {"HOME": str(home), "PATH": str(programs), "LANG": "C.UTF-8"}


class MockModel(ThreadingHTTPServer):
    """`every`: requests that offer no tools take a step too."""

    def __init__(self, handler, script, every=False):
        class Recording(handler):
            def is_agent_request(self, body):
                self.server.headers.append({k.lower(): v for k, v in self.headers.items()})
                return every or super().is_agent_request(body)

        super().__init__(("127.0.0.1", 0), Recording)
        self.script, self.requests, self.headers = script, [], []
        self.url, self._lock = f"http://127.0.0.1:{self.server_port}", threading.Lock()

    def take_step(self, path, body, is_agent):
        with self._lock:
            if not is_agent:
                return {"text": "side answer"}, 0
            self.requests.append(body)
            serial = len(self.requests)
        return _step_at(self.script, serial - 1, body), serial

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()


def _step_at(script, index, body):
    step = script[min(index, len(script) - 1)]
    while callable(step):
        step = step(body)
    return step


@dataclass
class RealAgent:
    entry: dict
    mock: object

    @property
    def requests(self):
        return [r.get("body", r) for r in self.mock.requests if r.get("body", r)]

    @property
    def heard(self):
        """Everything that the model was told in the last request."""
        return json.dumps(self.requests[-1], ensure_ascii=False)


@contextmanager
def real_agent(name, folder, script):
    if name == "codex":
        with mock_codex(folder, lambda body, n: _for_codex(_step_at(script, n, body))) as codex:
            yield RealAgent({**codex.entry, "model": "gpt-4o"}, codex.mock)
        return
    handler = _HANDLERS.get(name, OpenAIChat)
    home = folder / f"{name}-home"
    home.mkdir()
    steps = [_translate(name, step) for step in script]
    with MockModel(handler, steps, every=name.startswith("api")) as mock:
        entry = _ENTRIES[name](mock.url, home)
        entry["env"] |= {"HOME": str(home), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        yield RealAgent(entry, mock)


def _claude(url, home):
    quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING"
    env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_MAX_RETRIES": "0"}
    env |= dict.fromkeys(quiet.split(), "1")
    return {"provider": "claude", "run": installed("claude"), "env": env}


def _gemini(url, home):
    settings = {
        "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
    entry = {"provider": "acp", "preset": "gemini", "run": installed("gemini")}
    return {**entry, "model": "gemini-2.5-pro", "env": env}


def _opencode(url, home):
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
    config = {"provider": {"mock": provider}, "enabled_providers": ["mock"], "autoupdate": False}
    (home / "opencode.json").write_text(json.dumps(config), encoding="utf-8")
    env = {"OPENCODE_CONFIG": str(home / "opencode.json"), "npm_config_offline": "true"}
    for switch in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
        env[f"OPENCODE_DISABLE_{switch}"] = "1"
    entry = {"provider": "acp", "preset": "opencode", "run": installed("opencode")}
    return {**entry, "model": "mock/model", "env": env}


def _copilot(url, home):
    env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
    env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    env["COPILOT_PKG_CACHE_HOME"] = str(TOOLS.parents[1] / "copilot")  # it unpacks 235 MB there
    entry = {"provider": "acp", "preset": "copilot", "run": installed("copilot")}
    return {**entry, "model": "claude-haiku-4.5", "env": env}


def _qwen(url, home):
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "openai"}},
        "model": {"generationConfig": {"maxRetries": 0}},
    }
    (home / ".qwen").mkdir()
    (home / ".qwen" / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1"}
    entry = {"provider": "acp", "preset": "qwen", "run": installed("qwen")}
    return {**entry, "model": "gpt-4o", "env": env}


def _api(url, home):
    env = {"OPENAI_API_KEY": KEY}
    return {"provider": "api", "model": "openai:gpt-4o", "base_url": f"{url}/v1", "env": env}


def _api_anthropic(url, home):
    env = {"ANTHROPIC_API_KEY": KEY}
    return {"provider": "api", "model": "anthropic:claude-haiku-4-5", "base_url": url, "env": env}


_ENTRIES = {"claude": _claude, "gemini": _gemini, "opencode": _opencode}
_ENTRIES |= {"copilot": _copilot, "qwen": _qwen}
_ENTRIES |= {"api-openai": _api, "api-anthropic": _api_anthropic}


def _translate(agent, step):
    if callable(step):
        return lambda body: _translate(agent, step(body))
    name = agent.partition("-")[0]
    if name == "qwen" and not os.path.isabs(step.get("read") or step.get("write") or "/"):
        return lambda body: _translate(agent, _with_full_path(step, body))
    write, read, path, shell, mcp = _DIALECTS[name]
    if "ending" in step:
        stops = _ENDINGS[_HANDLERS.get(agent, OpenAIChat)]
        return {"text": step["text"], "stop": stops[step["ending"]]}
    if "status" in step and name == "opencode":  # it passes on only the server's words
        return {"message": DEFAULT_ERRORS.get(step["status"], SERVER_ERROR)["message"], **step}
    if "answer" in step and name == "claude":
        return {"tool": "StructuredOutput", "input": step["answer"]}
    if "answer" in step:
        return {"text": json.dumps(step["answer"])}
    if "write" in step:
        content = "file_text" if name == "copilot" else "content"
        return {"tool": write, "input": {path: step["write"], content: step["content"]}}
    if "read" in step:
        return {"tool": read, "input": {path: step["read"]}}
    if "shell" in step:
        about = {"description": "Run it"} if name in ("opencode", "copilot") else {}
        return {"tool": shell, "input": {"command": step["shell"], **about}}
    if "mcp" in step:
        return {"tool": mcp.format(*step["mcp"].split("/")), "input": step["input"]}
    return step


def _with_full_path(step, body):
    """Qwen Code's tools take no other. It tells the model where it is."""
    root = re.search(r"currently working in .*?(/[^\s\\]+)", json.dumps(body))[1]
    return {k: f"{root}/{v}" if k in ("read", "write") else v for k, v in step.items()}


def _for_codex(step):
    if "ending" in step:
        reason = {"refusal": "content_filter", "length": "max_output_tokens"}[step["ending"]]
        return {"text": step["text"], "incomplete": reason}
    if "answer" in step:
        return {"text": json.dumps(step["answer"])}
    if "write" in step:
        lines = "\n".join(f"+{line}" for line in step["content"].splitlines())
        return {
            "patch": f"*** Begin Patch\n*** Add File: {step['write']}\n{lines}\n*** End Patch\n"
        }
    if "read" in step:
        return {"shell": f"cat {shlex.quote(step['read'])}"}
    if "mcp" in step:
        server, tool = step["mcp"].split("/")
        call = {"type": "function_call", "call_id": f"call_{tool}", "name": tool}
        call |= {"namespace": f"mcp__handrail_{server}", "arguments": json.dumps(step["input"])}
        return {"items": [call]}
    return step
