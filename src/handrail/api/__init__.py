"""The library. Its `functions`, and the command line, both work through a `Client`."""
