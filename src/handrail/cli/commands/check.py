"""`handrail check`: report every problem in a contract."""

import json
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from handrail.cli.flags import AGENT, Flags
from handrail.contract.building.git_view import wants_staged
from handrail.contract.checking import worst_case
from handrail.contract.checking.enforcement import enforcement
from handrail.contract.graph import graph, mermaid
from handrail.contract.model import AgentWork, CommandGate, Workflow, walk, without_agent
from handrail.contract.problems import ContractError, Problem
from handrail.contract.settings import load_with_settings, repo_settings
from handrail.records.failures import HandrailError
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, printable, safe_json, say

_LEVELS = {"prevented": "prevented", "detected": "only detected", "trusted": "taken on trust"}


def flags(add: Flags) -> None:
    add("workflow", nargs="+", metavar="WORKFLOW")
    add("--agent", help=AGENT)
    add.switch("--graph", "print the contract as a Mermaid graph")
    add.switch("--json", "print one JSON object")


def main(args: Namespace) -> int:
    reports = []
    for file in args.workflow:
        workflow, problems = _load(file, args.agent)
        report = {"file": file, "ok": bool(workflow), "problems": list(map(asdict, problems))}
        reports.append(report)
        if workflow:
            report |= _facts(workflow) | ({"graph": mermaid(graph(workflow))} if args.graph else {})
        if not args.json:
            for problem in problems:
                say(one_line(str(problem)))
            if workflow:
                print(printable(report.get("graph") or _in_words(report)), flush=True)
    ok = all(report["ok"] for report in reports)
    if args.json:
        print(safe_json(json.dumps({"ok": ok, "contracts": reports}, ensure_ascii=False)))
    return 0 if ok else 2


def _load(file: str, agent: str | None) -> tuple[Workflow | None, list[Problem]]:
    workflow = None
    try:
        workflow = load_with_settings(file, agent=agent, repo=repo_settings(Path()))
        problems = list(workflow.warnings)
    except ContractError as error:
        problems = error.problems
    except HandrailError as error:
        problems = [Problem(file, 1, str(error).removeprefix(f"{file}: "))]
    redact = Redactor.from_environment().redact
    return workflow, [
        Problem(p.file, p.line, redact(p.message), p.hint and redact(p.hint), p.warning)
        for p in problems
    ]


def _facts(workflow: Workflow) -> dict[str, Any]:
    steps: dict[tuple[str, str], list[str]] = defaultdict(list)  # that share an agent and limits
    works = [step.work for step in walk(workflow.steps) if isinstance(step.work, AgentWork)]
    for work in works:
        for agent in work.role.agents:
            levels = enforcement(agent.spec.provider, work.role.permissions)
            held = {level: [k for k in levels if levels[k] == level] for level in _LEVELS}
            steps[agent.spec.name, json.dumps(held)].append(work.subject.step)
    return {
        "name": workflow.id.name,
        "version": workflow.id.version,
        "calls": worst_case.calls(workflow),
        "formula": worst_case.formula(workflow),
        "limits": [{"steps": v, "agent": k[0], **json.loads(k[1])} for k, v in steps.items()],
        "needs_agent": [
            s.work.subject.step
            for s in without_agent(workflow.steps)
            if isinstance(s.work, AgentWork)
        ],
        "gates": [
            {"step": step.id, "gate": gate.name, "sees": _git_view(gate)}
            for step in walk(workflow.steps)
            for gate in step.gates
            if isinstance(gate, CommandGate) and workflow.workspace
        ],
    }


def _git_view(gate: CommandGate) -> str:
    if gate.staged is None and "{{" in str(gate.command) and not wants_staged(str(gate.command)):
        return "committed, unless its command asks for staged"
    is_staged = wants_staged(str(gate.command)) if gate.staged is None else gate.staged
    return "staged" if is_staged else "committed"


def _in_words(report: dict[str, Any]) -> str:
    calls, formula = report["calls"], report["formula"]
    most = formula if calls is None else str(calls)
    capped = "" if most == formula else f", by the budget ({formula} without it)"
    lines = [f"{report['file']}: ok", f"  Agent calls: at most {most}{capped}"]
    for entry in report["limits"]:
        lines.append(f"  {', '.join(entry['steps'])} on {entry['agent']}")
        lines += [f"    {word}: {', '.join(entry[k])}" for k, word in _LEVELS.items() if entry[k]]
    for entry in report["gates"]:
        lines.append(
            f'  {entry["step"]}: "{one_line(entry["gate"])}" sees the change {entry["sees"]}'
        )
    if names := ", ".join(report["needs_agent"]):
        lines.append(f"  No agent yet for {names}: add --agent NAME to see how limits are held")
    return "\n".join(lines)
