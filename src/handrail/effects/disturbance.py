"""Signs that the machine, and not the code under test, made a command fail."""

import re
import signal

from handrail.system.process import Finished

# A crash (SIGSEGV, SIGABRT) is the program's own doing. These come from outside it.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
# How make, npm, go, cargo and Jest report that the program which they started was killed.
_CHILD_KILLED = re.compile(
    r"(?m)\*\*\* .*(?:Killed(?:: 9)?|Error 137)$|\bsignal:? (?:killed|9, SIGKILL|SIGKILL)\b"
    r"|\bsignal=SIGKILL\b"
)
_PORT_TAKEN = re.compile(
    r"(?i)\bEADDRINUSE\b|\bAddrInUse\b|address (?:is )?already in use"
    r"|port (?:\d+ )?(?:is|was) already (?:allocated|in use)|:\d+\S* is already used"
)


def disturbance(finished: Finished) -> str | None:
    """`killed`, `port_taken` or None. It is only a suspicion, which running it alone settles."""
    code, output = finished.exit_code, f"{finished.stdout}\n{finished.stderr}"
    if code == 0 or finished.ended_by != "exit":
        return None
    if -code in _FROM_OUTSIDE or code - 128 in _FROM_OUTSIDE or _CHILD_KILLED.search(output):
        return "killed"
    return "port_taken" if _PORT_TAKEN.search(output) else None
