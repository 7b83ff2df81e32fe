"""Whether a command that fails after a change fails as it did before."""

import re
from collections import Counter

# What differs between two runs that fail for one reason, or as old errors move or are mended.
_NOISE = re.compile(
    r"/slots/[\w-]+|/tmp/\S+|0x[0-9a-f]+|\d[\d.]* ?(?:[mµn]?s|seconds?)\b|duration_ms:? [\d.]+"
    r"|\d\d:\d\d:\d\d\S*|\d{4}-\d\d-\d\dT\S+|(?::|line |^\s*)\d+|\(\d+,\d+\)|@@.*"
    r"|\d+ (?:pass|fail|error|warning|problem|issue|fixable|(?:source )?file)\w*"
    r"|[.FEsx]+ +\[ *\d+%\]"
)
_QUOTED_SOURCE = re.compile(r"[\s>]*\d*\s*[|│]")  # around an error


def says_nothing_new(now: str, then: str) -> bool:
    return not _lines(now) - _lines(then)


def _lines(output: str) -> Counter[str]:
    own = (line[:1000] for line in output.splitlines() if not _QUOTED_SOURCE.match(line))
    return Counter(
        filter(None, (" ".join(_NOISE.sub("", line).split()).strip(" =,") for line in own))
    )
