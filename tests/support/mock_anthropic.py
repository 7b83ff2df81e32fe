"""Anthropic Messages API (POST /v1/messages, SSE or plain). Scripts: see mocklib."""

import json

from support.mocklib import INPUT_TOKENS, OUTPUT_TOKENS, MockHandler

ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Anthropic(MockHandler):
    def is_agent_request(self, body):
        return "count_tokens" not in self.path and super().is_agent_request(body)

    def error_body(self, status, message):
        return {
            "type": "error",
            "error": {"type": ERRORS.get(status, "api_error"), "message": message},
        }

    def reply(self, step, body, serial):
        if "count_tokens" in self.path:
            self.send_json({"input_tokens": INPUT_TOKENS})
            return
        blocks = [{"type": "text", "text": step["text"]}] if "text" in step else []
        if "tool" in step:
            blocks.append(
                {
                    "type": "tool_use",
                    "id": f"toolu_{serial}",
                    "name": step["tool"],
                    "input": step["input"],
                }
            )
        stop = step.get("stop", "tool_use" if "tool" in step else "end_turn")
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {
            "id": f"msg_{serial}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": blocks,
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": usage,
        }
        if not body.get("stream"):
            self.send_json(message)
            return
        start = {
            **message,
            "content": [],
            "stop_reason": None,
            "usage": {**usage, "output_tokens": 1},
        }
        events = [{"type": "message_start", "message": start}]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events += [
                {"type": "content_block_start", "index": index, "content_block": empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        if step.get("cut"):
            events.pop()
        else:
            events += [
                {
                    "type": "message_delta",
                    "delta": {"stop_reason": stop, "stop_sequence": None},
                    "usage": {"output_tokens": OUTPUT_TOKENS},
                },
                {"type": "message_stop"},
            ]
        self.send_sse((event["type"], event) for event in events)
