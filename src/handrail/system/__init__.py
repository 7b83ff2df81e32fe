"""Process supervision, the sandbox, child environments and redaction."""
