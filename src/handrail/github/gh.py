"""GitHub's API, through its own command. No text of anyone's is ever an argument."""

import subprocess
from typing import Any, TypeVar

import msgspec

from handrail.records.failures import HandrailError
from handrail.system.text import readable

T = TypeVar("T")
_REPO = "repos/{owner}/{repo}"  # gh fills these in
_SECONDS, _MOST = 300, "1000"


def listed(noun: str, shape: type[T], *filters: str) -> list[T]:
    """Open issues or pull requests, oldest first, with the fields of that struct."""
    fields = ",".join(shape.__struct_encode_fields__)  # type: ignore[attr-defined]
    found = _gh(noun, "list", "--limit", _MOST, "--json", fields, *filters)
    return [_as(shape, each) for each in reversed(found)]


def get(path: str, shape: type[T]) -> T:
    return _as(shape, _gh("api", f"{_REPO}/{path}"))


def get_all(path: str, shape: type[T]) -> list[T]:
    pages = _gh("api", f"{_REPO}/{path}?per_page=100", "--paginate", "--slurp")
    return [_as(shape, each) for page in pages for each in page]


def post(path: str, **fields: object) -> Any:
    return _gh("api", f"{_REPO}/{path}", "--input", "-", body=msgspec.json.encode(fields))


def _gh(*arguments: str, body: bytes = b"") -> Any:
    said = " ".join(("gh", *arguments[:2]))
    try:
        ran = subprocess.run(["gh", *arguments], input=body, capture_output=True, timeout=_SECONDS)
        if ran.returncode:
            raise HandrailError(f"{said} failed: {readable(ran.stderr).strip()}")
        return msgspec.json.decode(ran.stdout)
    except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
        raise HandrailError(f"{said} failed: {error}") from None


def _as(shape: type[T], value: Any) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise HandrailError(f"GitHub's answer is not as expected: {error}") from None
