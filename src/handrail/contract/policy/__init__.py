"""The rules against deprecated calls."""
