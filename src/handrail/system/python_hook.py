"""Code of ours that runs inside a project's own Python."""


def unmeasured(source: str, name: str) -> bytes:
    """A module that runs `source` as code of no file.

    Otherwise coverage.py would count our lines against the project, and fail its threshold.
    """
    return f"exec(compile({source!a}, '<{name}>', 'exec'))  # pragma: no cover\n".encode()
