"""The audit's scope discovery and reports."""
