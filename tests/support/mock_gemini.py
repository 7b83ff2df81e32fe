"""Gemini API (:generateContent, :streamGenerateContent, :countTokens). Scripts: see mocklib."""

from support.mocklib import INPUT_TOKENS, OUTPUT_TOKENS, MockHandler

ERRORS = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}


class Gemini(MockHandler):
    def error_body(self, status, message):
        return {
            "error": {"code": status, "message": message, "status": ERRORS.get(status, "INTERNAL")}
        }

    def reply(self, step, body, serial):
        if ":countTokens" in self.path:
            self.send_json({"totalTokens": INPUT_TOKENS})
            return
        parts = [{"text": step["text"]}] if "text" in step else []
        if "tool" in step:
            parts.append({"functionCall": {"name": step["tool"], "args": step["input"]}})
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        if not step.get("cut"):
            candidate["finishReason"] = step.get("stop", "STOP")
        response = {
            "candidates": [candidate],
            "responseId": f"resp_{serial}",
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
        if ":streamGenerateContent" in self.path:
            self.send_sse([(None, response)])
        else:
            self.send_json(response)
