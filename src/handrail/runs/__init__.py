"""Start, hold, recover, cancel and apply runs."""
