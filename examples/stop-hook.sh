#!/bin/sh
# A Stop hook for Claude Code: the agent may not stop on a change that the tests do not prove.
# Its arguments go to `handrail prove`. Exit code 2 sends the agent back, with what is on stderr.

# It is sent back only once, since some doubts are for a person to settle.
grep -Eq '"stop_hook_active": *true' && exit 0
[ -n "$(git status --porcelain)" ] || exit 0

handrail prove --base HEAD "$@" >&2
case $? in
0) exit 0 ;;
1 | 3) exit 2 ;;
*) exit 1 ;; # there is no verdict, which is not the agent's fault
esac
