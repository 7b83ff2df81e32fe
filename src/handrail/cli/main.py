"""The entry point, and the one place where an error becomes an exit code."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from handrail.cli import streams
from handrail.cli.parser import build
from handrail.records.failures import HandrailError
from handrail.system.text import say


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        _collect_garbage_less()
        argv = sys.argv[1:]
    if os.name != "posix":
        say("error: Handrail needs Linux or macOS; on Windows, run it inside WSL")
        return 2
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        code = _run(argv)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        streams.silence(sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (HandrailError, OSError) as error:
        from handrail.system.redaction import Redactor

        located = hasattr(error, "problems")
        say(Redactor.from_environment().redact(str(error) if located else f"error: {error}"))
        return getattr(error, "exit_code", 1)


def _run(argv: Sequence[str]) -> int:
    parser = build(argv)
    args = parser.parse_args(argv)
    streams.prepare(endless=getattr(args, "follow", False))
    if args.version:
        from handrail.records.version import VERSION

        print(f"handrail {VERSION}")
        return 0
    if not args.command:
        parser.print_help(sys.stderr)
        return 2
    if hasattr(args, "agent"):
        args.agent = args.agent or os.environ.get("HANDRAIL_AGENT") or None
    code: int = args.main(args)
    return code


def _collect_garbage_less() -> None:
    """Modules and a run's state live until the end, so looking through them often frees little."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
