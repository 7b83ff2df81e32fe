"""Expressions and templates, and the limits on their work."""
