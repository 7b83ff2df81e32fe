"""Made-up secrets go into real runs. No piece of one may be in anything that is kept or shown."""

import json
import os
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
from support import shop
from support.harness import handrail, wait_for
from support.otlp import Receiver

from handrail.store.sqlite import SqliteStore

TOKEN = "ghp_" + "q7Zr2Kx9Vb4Nm6Tw1Yc8Hd3Jf5Ls0Pg2Ae9U"  # known by its shape
VALUE = "Wd4nXk81&Rt6p/Bq93Mz'h5Cy27Lg"  # by its variable's name
BADGE = "ACME-739184620557"  # by the contract's pattern
LINES = "Fj3sQ8vN1xKd\nUe6Bw9Zt4Gh2"  # a variable of two lines
ALL = f"{TOKEN} {VALUE} {BADGE}"
PIECES = {s[n : n + 8].encode() for s in (TOKEN[4:], VALUE, BADGE[5:], LINES) for n in range(40)}
PIECES = {piece for piece in PIECES if len(piece) == 8}
HEAD = """
    policy: {redact: ['\\bACME-\\d{12}\\b']}
    defaults: {retries: {logic: 1, tool: 0, format: 0}}
"""
WORK = HEAD + "    steps:\n      work: {goal: Work, tools: [read, write, shell]}\n"
SPILL = "cat @DIR@/planted"


@pytest.fixture(autouse=True)
def planted(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", VALUE)
    monkeypatch.setenv("SIGNING_KEY", LINES)
    (project.folder / "planted").write_text(f"{ALL}\n{LINES}\n")
    project.commit({"a.py": "a = 1\n", ".gitignore": "*.log\n"})
    project.home.chmod(0o755)
    before = os.umask(0)
    with closing(SqliteStore(project.home)):  # while it is open, the WAL is not folded away
        yield
    os.umask(before)


@pytest.fixture
def sweep(project, monkeypatch):
    """Looks everywhere. Gives all that it read, so that a test can see the text round a mask."""

    def look(*ran):
        out, run = project.folder / "out", handrail("show", "last", "--json")
        shown = [["show", "last", "--html", out / "run.html"], ["events", "last"]]
        shown += [["show", "last"], ["runs"], ["diff", "last"], ["metrics"], ["relay"]]
        shown += [["show", "last", step, *how] for step in run.steps for how in ([], ["--json"])]
        outputs = {" ".join(map(str, args)): handrail(*args) for args in shown}
        assert [name for name, each in outputs.items() if each.code] == []
        outputs["record"] = handrail("record", "last")
        assert outputs["record"].code == 0 or run.json["status"] == "interrupted"
        outputs |= {f"command {n}": each for n, each in enumerate([run, *ran])}
        places = {name: (each.out + each.err).encode() for name, each in outputs.items()}
        places["spans"] = b"".join(receiver.bodies)
        for path in [*project.home.rglob("*"), *out.rglob("*")]:
            places[str(path)] = bytes(path) + (path.read_bytes() if path.is_file() else b"")
        for git in [*project.home.glob("workspaces/*/git"), *project.folder.glob("*.git")]:
            every = ["git", "--git-dir", git, "cat-file", "--batch-all-objects", "--batch"]
            places[f"objects of {git}"] = subprocess.check_output(every)
        assert places["spans"]
        assert places[str(project.home / "handrail.db-wal")].count(run.json["run"].encode()) > 1
        assert [name for name, data in places.items() if any(p in data for p in PIECES)] == []
        assert [*open_to_others(project.home), *open_to_others(out)] == []
        return b"\n".join(places.values()).decode(errors="replace")

    with Receiver(monkeypatch) as receiver:
        yield look


def open_to_others(folder):
    for path in folder.iterdir():
        if path.stat().st_mode & 0o077:
            yield from open_to_others(path) if path.is_dir() else [path]


def printing(project, provider, *events):
    """A contract whose agent prints those events. An ACP agent replies to each request first."""
    (project.folder / "events").write_text("".join(f"{json.dumps(e)}\n" for e in events))
    hello = {"protocolVersion": 1, "sessionId": "s"}
    replies = [f"read _; echo '{json.dumps({'id': n, 'result': hello})}'; " for n in (1, 2)]
    script = "".join([*replies, "read _; "] * (provider == "acp")) + "cat @DIR@/events"
    agent = {"provider": provider, "run": ["sh", "-c", script]}
    return WORK.replace("Work,", "Work, agent: it,") + f"    agents: {{it: {json.dumps(agent)}}}\n"


def test_stderr_and_a_secret_that_takes_two_reads(project, sweep):
    halves = f"head -c 20 @DIR@/planted; {sys.executable} -IS @DIR@/drained.py; "
    halves += "tail -c +21 @DIR@/planted; echo over"
    (project.folder / "drained.py").write_text(
        "import fcntl, termios\nwhile any(fcntl.ioctl(1, termios.FIONREAD, bytes(4))): pass"
    )
    call = {"sh": halves.replace("@DIR@", str(project.folder)), "exit": 1}
    ran = project.run(WORK, script={"work": [call]})
    assert "crashed" in ran.error
    assert "[REDACTED] [REDACTED] [REDACTED]\n[REDACTED]\nover" in sweep(ran)


@pytest.mark.parametrize(
    "secret",
    [ALL, TOKEN.replace("_", "\\u005f"), VALUE.replace("&", "\\u0026"), f"one\\n{BADGE}"],
    ids=["plain", "escaped shape", "escaped value", "pattern after a newline"],
)
def test_an_answer(project, sweep, secret):
    answer = f'{{"status": "success", "note": "it is {secret}"}}'
    contract = WORK.replace("Work,", "Work, output: {note: string},")
    ran = project.run(contract, script={"work": [{"answer": answer}]})
    assert ran.error.startswith("policy_error: no-secret where=answer")
    assert "[REDACTED]" in sweep(ran)


def test_an_answer_that_is_masked_and_goes_on(project, sweep):
    contract = WORK.replace("{redact", "{secrets: redact, redact")
    contract = contract.replace("Work,", "Work, output: {note: string},")
    contract += "      then: {goal: 'Use {{ steps.work.output.note }}'}\n"
    ran = project.run(contract, script={"work": [{"answer": {"note": ALL}}]})
    assert project.calls("then")[0]["goal"] == "Use [REDACTED] [REDACTED] [REDACTED]"
    sweep(ran)


def test_a_diff_is_in_no_commit_here_or_on_the_remote(project, sweep):
    remote = project.folder / "remote.git"
    project.git("init", "-q", "--bare", str(remote))
    leaky = {"a.py": f"{ALL}\n", "key": f"{LINES}\n", "b.bin": f"\0\1{TOKEN}", f"{TOKEN}/c": ""}
    script = {"work": [{"write": leaky}, {"write": {"a.py": "a = 'mended'\n"}}]}
    ran = project.run(WORK, "--remote", remote, script=script)
    assert (ran.code, ran.steps["work"]["attempts"]) == (0, 2)
    assert "no-secret" in project.calls()[1]["feedback"][0]["message"]
    assert "+[REDACTED] [REDACTED] [REDACTED]" in sweep(ran)


@pytest.mark.parametrize(
    "step",
    [
        f"{{run: '{SPILL} > a.py', retries: 0}}",
        f"{{run: '{SPILL} > ignored.log'}}",
        f"{{run: '{SPILL} > .git/note; git hash-object -w .git/note'}}",
        f"{{run: 'true', done: [run: '{SPILL} > a.py; {SPILL} > new']}}",
        f"{{run: '{SPILL} > a.py; sleep 60', timeout: 1s}}",
    ],
    ids=["rejected", "ignored", "its own git", "by a gate", "timed out"],
)
def test_files_that_a_program_leaves(project, sweep, step):
    sweep(project.run(f"{HEAD}    steps:\n      work: {step}\n"))


def test_files_of_an_interrupted_attempt(project, sweep):
    step = f"{{run: '{SPILL} > a.py; touch @DIR@/began; sleep 60'}}"
    contract = f"{HEAD}    steps:\n      first: {{run: 'true'}}\n      work: {step}\n"
    process = project.spawn(*project.run_arguments(contract))
    wait_for((project.folder / "began").exists)
    process.terminate()
    ran = project.finish(process)
    assert ran.code == 130
    sweep(ran)


def test_commands_gates_compensations_and_alerts(project, sweep):
    contract = f"""{HEAD}    steps:
      first: {{run: {SPILL}, once: true, compensate: {{run: '{SPILL}; false'}}}}
      work: {{goal: Work, done: [{{name: tests, run: '{SPILL}; {SPILL} >&2; false'}}]}}
    finally: ['cat > @DIR@/alert; {SPILL}; false']
    """
    ran = project.run(contract)
    assert (ran.code, len(ran.json["finally_errors"])) == (1, 1)
    assert "[REDACTED]" in project.calls()[1]["feedback"][0]["detail"]
    assert not any(piece in (project.folder / "alert").read_bytes() for piece in PIECES)
    sweep(ran)


def test_colours_and_quoting_hide_nothing(project, sweep):
    forms = [f"\x1b[01;31m\x1b[K{TOKEN[:4]}\x1b[m\x1b[K{TOKEN[4:]}", quote(VALUE, safe="")]
    forms += [repr(f'"{VALUE}'), LINES.replace("\n", "\r\n"), VALUE.replace("'", "'\"'\"'")]
    (project.folder / "planted").write_text("\n".join(forms))
    sweep(project.run(f"{HEAD}    steps:\n      work: {{run: {SPILL}}}\n"))


def test_a_secret_where_long_output_is_cut(project, sweep):
    (project.folder / "planted").write_text(
        f"{'. ' * 1990}{TOKEN} {'.' * 999} {TOKEN}{' .' * 1990}"
    )
    setup = f"    workspace: {{setup: [{{run: '{SPILL}; false'}}]}}\n"
    ran = project.run(WORK + setup)
    assert "setup_failed" in ran.error
    assert "characters cut" in sweep(ran)


def test_a_variable_that_the_contract_sets_is_in_no_view(project):
    steps = f"    steps:\n      work: {{run: 'false', env: {{API_TOKEN: {TOKEN[4:]}}}}}\n"
    ran = project.run(HEAD + steps)
    handrail("show", "last", "--html", project.folder / "run.html")
    shown = ran.out + handrail("events", "last").out + (project.folder / "run.html").read_text()
    assert TOKEN[4:] not in shown


def test_tool_calls(project, sweep):
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": f"echo {TOKEN}"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": f"printed\n{BADGE} {ALL}"}
    contract = printing(
        project,
        "claude",
        {"type": "system", "subtype": "init", "model": TOKEN, "claude_code_version": VALUE},
        {"type": "assistant", "message": {"content": [use]}},
        {"type": "user", "message": {"content": [result]}},
        {"type": "result", "subtype": "success", "is_error": False, "result": "{}"},
    )
    assert "printed\\n[REDACTED] [REDACTED]" in sweep(project.run(contract))


@pytest.mark.parametrize("kind", ["agent_message_chunk", "agent_thought_chunk"])
def test_words_that_are_streamed_in_pieces(project, sweep, kind):
    def chunk(text):
        update = {"sessionUpdate": kind, "content": {"type": "text", "text": text}}
        return {"method": "session/update", "params": {"update": update}}

    chunks = [chunk(f"it is {ALL}"[n : n + 14]) for n in range(0, len(ALL) + 6, 14)]
    between = {"method": "session/update", "params": {"update": {"sessionUpdate": "usage_update"}}}
    chunks.insert(1, between)
    contract = printing(project, "acp", *chunks, {"id": 3, "result": {"stopReason": "end_turn"}})
    assert "it is [REDACTED] [REDACTED] [REDACTED]" in sweep(project.run(contract))


def test_a_python_agent_that_prints(project, sweep):
    (project.folder / "chatty.py").write_text(
        "import sys\n"
        "def work(envelope):\n"
        f"    text = open({str(project.folder / 'planted')!r}).read()\n"
        "    print('out', text[:20], end='', flush=True)\n"
        "    sys.stdout.writelines([text[20:], '\\n'])\n"
        "    print('err \\x1b[2J', text, end='last', file=sys.stderr)\n"
        "    return {'status': 'success'}\n"
    )
    contract = HEAD + "    steps:\n      work: {goal: Work, tools: [], agent: 'python:chatty:work'}"
    ran = project.finish(project.spawn(*project.run_arguments(contract)))
    assert ran.json["status"] == "succeeded"
    assert "out [REDACTED]" in ran.err
    assert "err \\x1b[2J [REDACTED]" in ran.err
    assert "last" in ran.err
    sweep(ran)


def test_an_audits_reports(project, sweep):
    out = project.folder / "out"
    call = {"sh": f"cat {project.folder}/planted", "answer": f"I found {TOKEN} and {VALUE}"}
    (project.folder / "planted").write_text(f"{TOKEN} {VALUE}")
    project.script({"*": [call]})
    formats = ["--format", "sarif,junit,html", "--retries", "0"]
    ran = handrail("audit", project.repo, "--agent", project.agent, "--out", out, *formats)
    assert "I found [REDACTED] and [REDACTED]" in next(out.glob("agent_*.log")).read_text()
    sweep(ran)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_token_in_a_utf_16_file(project, encoding):
    (project.folder / "planted").write_text(f"token={TOKEN}\r\n", encoding)
    ran = project.run(f"steps:\n  work: {{run: '{SPILL} > a.ini', retries: 0}}\n")
    assert ran.error.startswith("policy_error: no-secret file=a.ini")


@pytest.mark.parametrize("file", [".env", "a.py"])
def test_uncommitted_work_with_a_secret_is_not_pushed(project, file):
    remote = project.folder / "remote.git"
    project.git("init", "-q", "--bare", str(remote))
    (project.repo / file).write_text("SMTP_PASSWORD=Vn52hTq8Lw" if file == ".env" else BADGE)
    ran = handrail(*project.run_arguments(WORK, "--remote", remote))
    assert ran.code == 2 and f"uncommitted {file} holds a secret" in ran.err
    assert project.git("-C", str(remote), "count-objects").startswith("0 objects")


def test_a_variable_a_copied_file_a_ticket_and_a_hidden_edit_reach_no_branch_or_page(project):
    copied, hidden, quoted = "Vn52hTq8LwZc", "Rb47mXe1KdYs", "Q7ZXW4NDK2MBV6TH"
    shop.start(project)
    project.commit({".gitignore": "__pycache__\n.env\n", "app.ini": "password = x\n" + "\n" * 9})
    (project.repo / ".env").write_text(f"SMTP_PASSWORD={copied}\n")
    project.git("update-index", "--skip-worktree", "app.ini")
    (project.repo / "app.ini").write_text(f"password = {hidden}\n" + "\n" * 9)
    (project.folder / "tickets.txt").write_text(f"Key AKIA{quoted} spoils the total\n")
    spill = "cat .env app.ini; echo $DB_PASSWORD"
    leaky = {"sh": f"({spill}) > local.py; cat local.py >&2"}
    sound = {"write": shop.CHANGES["total"], "sh": f"({spill}) >&2; echo more = 1 >> app.ini"}
    project.script(shop.fixing() | {"*implement": [leaky, sound]})
    flags = ["--agent", project.agent, "--copy", ".env", "--pass-env", "DB_PASSWORD"]
    flags += ["-i", f"tickets=@{project.folder}/tickets.txt", "-i", f"test={spill}; {shop.TEST}"]

    ran = [handrail("run", "backlog", *flags), handrail("apply", "last", "--branches", "fix")]
    [branch] = project.git("branch", "--list", "--format=%(refname:short)", "fix/*").split()
    lane, page = branch.removeprefix("fix/"), project.folder / "run.html"
    for view in (
        ["--json"],
        ["--html", page],
        [lane, "--markdown"],
        [f"each[{lane}].fix.implement"],
    ):
        ran.append(handrail("show", "last", *view))
    ran += [handrail("events", "last"), handrail("runs")]
    assert [each.err for each in ran if each.code] == []
    assert "more = 1" in project.git("show", f"{branch}:app.ini")

    places = {f"command {n}": each.out + each.err for n, each in enumerate(ran)}
    places |= {"branch": branch, "commits": project.git("log", "--patch", "--all")}
    for path in [page, *project.home.glob("handrail.db*")]:
        places[path.name] = path.read_text("latin-1")
    secrets = [secret.lower() for secret in (VALUE[:8], copied, hidden, quoted)]
    assert [(s, name) for s in secrets for name, text in places.items() if s in text.lower()] == []
    assert "SMTP_PASSWORD=[REDACTED]" in "".join(places.values())
