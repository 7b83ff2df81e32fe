"""A Python function as an agent, from the envelope as a dict to the answer.

It runs in a thread of this process unless it needs a folder, variables or a sandbox of its own.
"""

import json
import os
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue  # noqa: TID251 (it is never given a timeout)

import msgspec

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.python import host, modules
from handrail.records.failures import Failure, Stopped
from handrail.system.mailbox import Mailbox
from handrail.system.process import STOP_POLL_SECONDS

_VERSION = sys.version.partition(" ")[0]
_FREE_SECONDS = 0.05  # no model answers this fast
_Reply = tuple[str | Failure | None, bool]  # a verdict, and whether it was free


def call(request: AgentRequest) -> AgentResult:
    if request.checkout or request.permissions.sandbox or request.agent.env:
        return _in_subprocess(request)
    if request.launcher.stop.is_set():
        raise Stopped
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _CallThread()
    verdict, is_free = worker.ask(request)
    if verdict is None:
        as_in_a_thread = msgspec.structs.replace(request.agent, pass_env=("*",))
        return _in_subprocess(replace(request, agent=as_in_a_thread))
    result = AgentResult(model=request.agent.model, version=_VERSION, is_free=is_free)
    return verdicts.conclude(result, verdict)


class _CallThread:
    """A thread that can be given up on. It is reused, as starting one costs more than a call."""

    def __init__(self) -> None:
        self._requests: SimpleQueue[AgentRequest | None] = SimpleQueue()
        self._verdicts: Mailbox[_Reply] = Mailbox()
        self._thread = threading.Thread(target=self._serve, name="python-agent", daemon=True)
        self._thread.start()

    def ask(self, request: AgentRequest) -> _Reply:
        self._requests.put(request)
        deadline = time.monotonic() + request.timeout
        while (left := deadline - time.monotonic()) > 0 and not request.launcher.stop.is_set():
            for reply in self._verdicts.take(min(left, STOP_POLL_SECONDS)):
                _idle.append(self)
                return reply
        self._abandon()
        if left > 0:
            raise Stopped
        return verdicts.timed_out(request.timeout), False

    def _serve(self) -> None:
        while request := self._requests.get():
            began = time.monotonic()  # here, since waiting for other threads costs nothing
            verdict = _verdict(request)
            self._verdicts.put((verdict, time.monotonic() - began < _FREE_SECONDS))

    def _abandon(self) -> None:
        """A thread cannot be killed. This raises SystemExit in it when it next runs Python code."""
        import ctypes

        thread = ctypes.c_ulong(self._thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
        self._requests.put(None)


_idle: list[_CallThread] = []
os.register_at_fork(after_in_child=_idle.clear)


def _verdict(request: AgentRequest) -> str | Failure | None:
    """None means that only a subprocess can make this call."""
    function = None
    try:
        function = modules.load(
            request.agent.call or "", request.import_paths, request.envelope.correlation_id
        )
        return host.answer(function, msgspec.to_builtins(request.envelope))
    except modules.NameTaken:
        return None
    except BaseException:
        import traceback

        if function is None:
            return _cannot_import(request, traceback.format_exc())
        return verdicts.agent_failure("crashed", traceback.format_exc())
    finally:
        modules.note_imports(request.import_paths)


def _in_subprocess(request: AgentRequest) -> AgentResult:
    from handrail.agents.command.program import run_program
    from handrail.system.sandbox import python_files

    paths = json.dumps([request.import_paths, [*filter(os.path.isabs, modules.search_path())]])
    argv = [sys.executable, "-B", "-P", host.__file__, request.agent.call or "", paths]
    needs = (*python_files(), Path(host.__file__)) if request.permissions.sandbox else ()
    result = run_program(request, argv, needs)
    result.version = _VERSION
    if result.exit_code == host.CANNOT_IMPORT:
        result.failure = _cannot_import(request, result.stderr)
    return result


def _cannot_import(request: AgentRequest, detail: str) -> Failure:
    hint = "`call` is module:function; put the module beside the contract, or install it"
    return verdicts.agent_failure("startup_failed", detail, call=request.agent.call, hint=hint)
