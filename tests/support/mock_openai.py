"""OpenAI chat completions (POST /v1/chat/completions, SSE or plain). Scripts: see mocklib."""

import json

from support.mocklib import INPUT_TOKENS, OUTPUT_TOKENS, MockHandler

ERRORS = {400: "invalid_request_error", 401: "invalid_api_key", 429: "rate_limit_exceeded"}


class OpenAIChat(MockHandler):
    def error_body(self, status, message):
        kind = ERRORS.get(status, "server_error")
        return {"error": {"message": message, "type": kind, "code": kind}}

    def reply(self, step, body, serial):
        message = {"role": "assistant", "content": step.get("text")}
        if "refusal" in step:
            message["refusal"] = step["refusal"]
        if "tool" in step:
            function = {
                "name": step["tool"],
                "arguments": step.get("raw") or json.dumps(step["input"]),
            }
            message["tool_calls"] = [
                {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
            ]
        finish = step.get("stop", "tool_calls" if "tool" in step else "stop")
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        base = {"id": f"chatcmpl-{serial}", "created": 0, "model": step.get("as", body["model"])}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            self.send_json(
                {**base, "object": "chat.completion", "choices": [choice], "usage": usage}
            )
            return
        base["object"] = "chat.completion.chunk"
        chunks = [{**base, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}]
        if not step.get("cut"):
            last = {"index": 0, "delta": {}, "finish_reason": finish}
            chunks += [{**base, "choices": [last], "usage": usage}, "[DONE]"]
        self.send_sse((None, chunk) for chunk in chunks)
