"""`handrail ui`: the web view."""

from argparse import Namespace

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.system.text import say
from handrail.ui.server import Server


def flags(add: Flags) -> None:
    add("--port", type=int, default=0, help="(default: any that is free)")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (settings, store):
        try:
            server = Server(settings, store, args.port)
        except (OSError, OverflowError) as error:
            raise HandrailError(f"cannot listen on port {args.port}: {error}") from None
        with server:
            print(server.url, flush=True)
            say("Open that address; whoever has it can read your runs. Ctrl-C stops the server.")
            server.serve_forever()
    return 0
