"""Tickets as people and trackers keep them, read into one shape."""
