"""Each test's result, from whichever runners a command turns out to use.

`watcher` is the way in. Each runner has one module, and `hooks/` holds what runs inside it.
"""
