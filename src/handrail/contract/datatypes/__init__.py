"""Types: the shorthand, JSON Schema, and the shape of an answer."""
