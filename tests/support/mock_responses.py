"""A scriptable mock of the OpenAI Responses API (SSE) that the real `codex` accepts.

It listens on 127.0.0.1 only. support/codex.py points the real program at it.

A script is a list of steps. Each HTTP request (retries included) takes one step and the
last step repeats. Every codex thread has its own position, so one server can serve many
agents. A script may also be {"marker": [steps], ...}, where the first marker found in the
request's input wins ("" matches anything), or a function (request_body, n) -> step.

A step is a dict. Output keys, sent in the order in which they are written:
    "reasoning": str        a reasoning summary
    "commentary": str|list  progress message(s)
    "text": str|list        final message(s)
    "refusal": str          a message whose content is a refusal part
    "shell": str|dict       a shell call (dict: full exec_command arguments)
    "patch": str            an apply_patch call ("*** Begin Patch ...")
    "tool": str             a call to any other tool, with the step's "input"
    "items": [dict]         raw output items
How the response ends (default: response.completed):
    "cut": true             drop the connection after the output
    "hang": seconds         stay silent after the output, then drop the connection
    "failed": {code, message}   a response.failed event
    "incomplete": reason    a response.incomplete event
An HTTP error instead of a stream:
    "status": 429, optionally with "error": {...} and "headers": {...}
Modifiers:
    "delay": seconds before answering; "usage": [input, cached, output, reasoning]
"""

from __future__ import annotations

import collections
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEFAULT_USAGE = (100, 20, 10, 3)
DEFAULT_ERRORS = {
    401: {
        "type": "invalid_request_error",
        "code": "invalid_api_key",
        "message": "Incorrect API key provided.",
    },
    429: {
        "type": "requests",
        "code": "rate_limit_exceeded",
        "message": "Rate limit reached. Please try again in 1s.",
    },
}
SERVER_ERROR = {"type": "server_error", "code": None, "message": "The server had an error."}
# By default Codex moves on from a command after 10 seconds, which a busy machine may need.
_SHELL_DEFAULTS = {"login": False, "yield_time_ms": 30_000}


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _message(part, phase):
    return {
        "type": "message",
        "id": _new_id("msg"),
        "role": "assistant",
        "phase": phase,
        "content": [part],
    }


def _tool_call(name, args, direct):
    """Call a tool by name, or, for "code mode" models, from JavaScript through `exec`."""
    ids = {"id": _new_id("fc"), "call_id": _new_id("call")}
    if not direct:
        name, args = "exec", f"text(await tools.{name}({json.dumps(args)}));"
    if isinstance(args, str):
        return {"type": "custom_tool_call", **ids, "name": name, "input": args}
    return {"type": "function_call", **ids, "name": name, "arguments": json.dumps(args)}


def output_items(step, body):
    """The Responses API output items that `step` stands for."""
    direct = "tools" in body  # code-mode requests list their tools inside "input"
    for key, value in step.items():
        if key == "reasoning":
            yield {
                "type": "reasoning",
                "id": _new_id("rs"),
                "summary": [{"type": "summary_text", "text": value}],
            }
        elif key in ("text", "commentary"):
            phase = "final_answer" if key == "text" else "commentary"
            for text in _as_list(value):
                yield _message({"type": "output_text", "text": text}, phase)
        elif key == "refusal":
            yield _message({"type": "refusal", "refusal": value}, "final_answer")
        elif key == "shell":
            args = {"cmd": value, **_SHELL_DEFAULTS} if isinstance(value, str) else value
            yield _tool_call("exec_command", args, direct)
        elif key == "patch" and direct:  # a model that Codex does not know patches by shell
            args = {"cmd": f"apply_patch <<'END'\n{value}END\n", "login": False}
            yield _tool_call("exec_command", args, direct)
        elif key == "patch":
            yield _tool_call("apply_patch", value, direct)
        elif key == "tool":
            yield _tool_call(value, step["input"], direct)
        elif key == "items":
            yield from value


def _usage(step):
    tokens_in, cached, tokens_out, reasoning = step.get("usage", DEFAULT_USAGE)
    return {
        "input_tokens": tokens_in,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": tokens_out,
        "output_tokens_details": {"reasoning_tokens": reasoning},
        "total_tokens": tokens_in + tokens_out,
    }


class _Handler(BaseHTTPRequestHandler):
    server: MockResponses

    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.record(self, None)
        self._send_error({"status": 404, "error": {"message": "not mocked"}})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/responses"):
            return self.do_GET()
        body = json.loads(raw)
        self.server.record(self, body)
        step = self.server.next_step(body)
        self.server.stopping.wait(step.get("delay", 0))
        try:
            if "status" in step:
                self._send_error(step)
            else:
                self._send_stream(step, body)
        except ConnectionError:
            pass  # the client went away

    def _send_error(self, step):
        error = step.get("error") or DEFAULT_ERRORS.get(step["status"], SERVER_ERROR)
        data = json.dumps({"error": error}).encode()
        self.send_response(step["status"])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in step.get("headers", {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _event(self, kind, **fields):
        data = json.dumps({"type": kind, **fields})
        self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def _send_stream(self, step, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        response = {"id": _new_id("resp")}
        self._event("response.created", response=response)
        for index, item in enumerate(output_items(step, body)):
            self._event("response.output_item.done", output_index=index, item=item)
        if "hang" in step:
            self.server.stopping.wait(step["hang"])
        elif "failed" in step:
            self._event("response.failed", response={**response, "error": step["failed"]})
        elif "incomplete" in step:
            details = {"reason": step["incomplete"]}
            self._event("response.incomplete", response={**response, "incomplete_details": details})
        elif not step.get("cut"):
            self._event("response.completed", response={**response, "usage": _usage(step)})


class MockResponses(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.stopping = threading.Event()
        self._positions = collections.Counter()
        self._lock = threading.Lock()

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"

    def record(self, handler, body):
        entry = {
            "time": time.time(),
            "path": handler.path,
            "headers": dict(handler.headers),
            "body": body,
        }
        with self._lock:
            self.requests.append(entry)

    def next_step(self, body):
        marker, steps = "", self.script
        if isinstance(steps, dict):
            haystack = json.dumps(body.get("input"), ensure_ascii=False)
            marker = next((m for m in steps if m in haystack), None)
            if marker is None:
                return {"status": 400, "error": {"message": "mock: no script matches"}}
            steps = steps[marker]
        thread = body.get("client_metadata", {}).get("thread_id") or body.get("prompt_cache_key")
        with self._lock:
            key = (thread, marker)
            n = self._positions[key]
            self._positions[key] += 1
        return steps(body, n) if callable(steps) else steps[min(n, len(steps) - 1)]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.stopping.set()
        self.shutdown()
        self.server_close()
