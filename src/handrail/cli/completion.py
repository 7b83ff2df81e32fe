"""`handrail completion`: a script made from the parser itself, so the two cannot drift apart."""

import argparse
import shlex

from handrail.cli.parser import build

_BASH = """\
_handrail() {
    local word=${COMP_WORDS[COMP_CWORD]} words=
    if ((COMP_CWORD == 1)); then
        words="%s"
    elif [[ $word == -* ]]; then
        case ${COMP_WORDS[1]} in
%s
        esac
    fi
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _handrail handrail"""


def completion(args: argparse.Namespace) -> int:
    commands = _commands()
    if args.shell == "fish":
        for name, parser in commands.items():
            about = shlex.quote(parser.description or "")
            print(f"complete -c handrail -n __fish_use_subcommand -f -a {name} -d {about}")
            options = " ".join(f"-l {flag[2:]}" for flag in _flags(parser))
            print(f"complete -c handrail -n '__fish_seen_subcommand_from {name}' {options}")
        return 0
    if args.shell == "zsh":
        print("autoload -U +X bashcompinit && bashcompinit")
    cases = (f'{" " * 12}{name}) words="{" ".join(_flags(p))}" ;;' for name, p in commands.items())
    print(_BASH % (" ".join(commands), "\n".join(cases)))
    return 0


def _commands() -> dict[str, argparse.ArgumentParser]:
    (action,) = (action for action in build()._actions if action.dest == "command")
    assert isinstance(action.choices, dict)
    return action.choices


def _flags(parser: argparse.ArgumentParser) -> list[str]:
    return [flag for each in parser._actions for flag in each.option_strings if flag[1] == "-"]
