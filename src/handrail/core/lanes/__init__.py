"""Lanes: their state, their admission, and how their work is merged or picked."""
