"""The web view of runs: live from `handrail ui`, or as one self-contained page."""
