"""YAML to a frozen, checked workflow."""
