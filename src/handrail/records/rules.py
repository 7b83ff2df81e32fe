"""The stamp on a run's start, by which a release refuses to go on with a later one's run.

It need not rise when a decision changes: a run whose log differs is adopted, whatever its stamp.
"""

CURRENT = 3
