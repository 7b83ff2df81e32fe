"""The disposable folders in which agents and commands work."""
