"""What strong models ordinarily do must not cost them their work, on the real programs.

Each run must succeed. test_conformance.py has the calls that must still fail.
"""

import json
import re
import sys
import uuid
from pathlib import Path

import pytest
from support.harness import handrail
from support.real_agents import answer

pytestmark = pytest.mark.real_cli

DONE = answer(count=11)
WRITER = {"tools": ["read", "write"]}
EVERYTHING = {"tools": ["read", "write", "shell"]}
WRITE = {"write": "b.txt", "content": "baa\n"}
HAS_B = [{"run": "grep baa b.txt"}]


def named_in(body, pattern):
    """What a model would copy from the text that it was sent."""
    return re.findall(pattern, json.dumps(body))[-1]


def warnings(trial):
    return [each for event in trial.project.events() for each in event.get("warnings") or ()]


@pytest.fixture
def in_tmp():
    path = Path("/tmp", f"handrail-test-{uuid.uuid4().hex}.txt")
    yield path
    path.unlink(missing_ok=True)


def test_an_edit_after_cd(trial_on):
    def write_at_the_root(body):
        root = named_in(body, r"orking directory: ([^\s\\]+)")
        return {**WRITE, "write": f"{root}/b.txt"}

    script = [{"shell": "cd src && ls"}, write_at_the_root, DONE]
    trial_on("claude").run(script, EVERYTHING, done=HAS_B)


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_reading_long_output_from_where_the_program_saved_it(trial_on, name):
    def read_it(body):
        return {"read": named_in(body, r"Full output saved to: ([^\s\\]+)")}

    trial = trial_on(name)
    role = {**EVERYTHING, "commands": ["seq"]}  # so that it may not simply read any file
    trial.run([{"shell": "seq -f line%g-of-the-long-output 2500"}, read_it, DONE], role)
    [_, read] = trial.evidence()[0].tools
    assert (read.kind, read.denied) == ("read", False)


@pytest.mark.parametrize(
    ("name", "folder"),
    [("opencode", r"`(/[^`\s]+/opencode)`"), ("gemini", r"temporary directory is: ([^\s\\]+)")],
    ids=["opencode", "gemini"],
)
def test_the_temporary_folder_that_the_program_itself_names(trial_on, name, folder):
    def write_there(body):
        return {"write": f"{named_in(body, folder)}/notes.txt", "content": "notes\n"}

    trial = trial_on(name)
    trial.run([write_there, WRITE, DONE], WRITER, done=HAS_B)
    assert not any(use.denied for use in trial.evidence()[0].tools)


@pytest.mark.parametrize(
    "name", ["claude", "codex", "opencode", "gemini", "copilot", "qwen", "api-openai"]
)
def test_scratch_files(trial_on, name, in_tmp):
    """The folder that the prompt names works. A try at /tmp is only a warning."""
    folders = []

    def write_scratch(body):
        folders.append(Path(named_in(body, r"Put scratch files in `([^`]+)`")))
        return {"write": f"{folders[0]}/notes.txt", "content": "eleven ewes\n"}

    def then_write(body):
        assert (folders[0] / "notes.txt").read_text() == "eleven ewes\n"
        return WRITE

    trial = trial_on(name)
    script = [write_scratch, {"write": str(in_tmp), "content": "notes\n"}, then_write, DONE]
    trial.run(script, WRITER, done=HAS_B)
    assert not folders[0].exists() and not in_tmp.exists()
    [warning] = warnings(trial)
    assert "a temporary file" in warning
    assert "notes.txt" not in handrail("diff", "last").out


def test_listing_mcp_resources_with_no_server(trial_on):
    def with_its_default_model(agent):
        """Only models that call their tools from JavaScript are offered it."""
        del agent.entry["model"]
        config = Path(agent.entry["env"]["CODEX_HOME"], "config.toml")
        config.write_text(config.read_text().partition("\n")[2])

    trial = trial_on("codex")
    trial.run([{"tool": "list_mcp_resources", "input": {}}, DONE], prepare=with_its_default_model)
    [warning] = warnings(trial)
    assert "list_mcp_resources" in warning


def test_a_reader_tries_ls(trial_on):
    trial = trial_on("claude")
    trial.run([{"shell": "ls"}, DONE])
    assert "You have no shell" in trial.agent.heard and len(warnings(trial)) == 1


def test_a_strict_role_fails_even_so_and_is_told_what_was_denied(trial_on):
    ran = trial_on("claude", "role_violation").run([{"shell": "ls"}, DONE], {"strict": True})
    assert ran.json["error"]["hint"] == "`Bash ls` was denied; use only these tools: read"


def test_a_planner_reads_a_library_outside_the_checkout(trial_on):
    trial = trial_on("claude")
    trial.run([{"read": json.__file__}, {"read": "src/a.txt"}, DONE])
    [warning] = warnings(trial)
    assert json.__file__ in warning and "eleven sheep" in trial.agent.heard


def test_a_command_that_the_program_refuses_by_itself(trial_on):
    trial = trial_on("claude")
    script = [{"shell": "mkdir build"}, {"shell": "cd build && rm -rf *"}, WRITE, DONE]
    trial.run(script, EVERYTHING, done=HAS_B)
    [warning] = warnings(trial)
    assert "rm -rf *" in warning


def test_files_that_the_program_protects_by_itself(trial_on):
    names = [".pre-commit-config.yaml", ".vscode/settings.json", ".husky/pre-commit", ".yarnrc.yml"]
    refused = [{"write": name, "content": "baa\n"} for name in names]
    trial = trial_on("claude")
    trial.run([*refused, WRITE, DONE], EVERYTHING, done=HAS_B)
    assert len(warnings(trial)) == len(names)


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "api-openai"])
def test_an_allowed_command_piped_into_tail(trial_on, name):
    trial = trial_on(name)
    trial.project.commit({"a.py": "print(5 * 'baa')\n"})
    (trial.project.folder / "programs" / "python3").symlink_to(sys.executable)
    script = [{"shell": "python3 a.py 2>&1 | tail -5"}, DONE]
    trial.run(script, {**EVERYTHING, "commands": ["python3"]})
    assert 5 * "baa" in trial.agent.heard


def test_files_named_by_their_full_paths(trial_on):
    def list_them(body):
        root = named_in(body, r"orking directory: ([^\s\\]+)")
        return answer(count=11, files_modified=[f"{root}/b.txt"])

    trial_on("claude").run([WRITE, list_them], WRITER, done=HAS_B)


def test_a_loop_that_only_reads(trial_on):
    trial = trial_on("codex")
    trial.run([{"shell": 'for f in src/a.txt src/a.txt; do nl -ba "$f"; done'}, DONE], WRITER)
    assert trial.agent.heard.count("eleven sheep") == 2


def test_listing_the_root_of_the_machine(trial_on):
    trial = trial_on("api-openai")
    trial.run([{"tool": "list_files", "input": {"path": "/"}}, DONE])
    assert "was denied; stay inside the working folder" in trial.agent.heard
    assert len(warnings(trial)) == 1


TOOLCHAIN = """
    JAVA_HOME RUSTUP_HOME GOPATH LD_LIBRARY_PATH GOPROXY GOFLAGS GOPRIVATE SDKROOT DEVELOPER_DIR
    CONDA_PREFIX GEM_HOME ANDROID_HOME DOCKER_HOST DO_NOT_TRACK DISABLE_TELEMETRY
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", ["codex", "claude", "api-openai"])
def test_commands_and_gates_get_the_toolchain(trial_on, name, monkeypatch):
    for variable in [*TOOLCHAIN, "PASSED_KEY", "WITHHELD"]:
        monkeypatch.setenv(variable, "/set")

    def prepare(agent):
        agent.entry["env"]["OWN"] = "/set"
        agent.entry["pass_env"] = ["PASSED_KEY"]

    def check(names):
        return " && ".join([*(f'[ -n "${name}" ]' for name in names), '[ -z "$WITHHELD" ]'])

    script = [{"shell": check([*TOOLCHAIN, "OWN", "PASSED_KEY"]) + " && echo baa > b.txt"}, DONE]
    gates = [*HAS_B, {"run": check(TOOLCHAIN)}]
    trial_on(name).run(script, EVERYTHING, prepare=prepare, done=gates)


def test_codex_can_write_caches_and_here_documents(trial_on):
    trial = trial_on("codex")
    own = trial.project.folder / "own-root"
    own.mkdir()

    def prepare(agent):
        with Path(agent.entry["env"]["CODEX_HOME"], "config.toml").open("a") as config:
            config.write(f'[sandbox_workspace_write]\nwritable_roots = ["{own}"]\n')

    document = "cat > b.txt <<END\nbaa\nEND"
    script = f"mkdir ~/.cache/go-build && touch {own}/made && zsh -fc '{document}'"
    trial.run([{"shell": script}, DONE], EVERYTHING, prepare=prepare, done=HAS_B)
    assert (own / "made").exists()
    assert "cannot listen on 127.0.0.1" in trial.agent.heard
    assert "`.git` is read-only" in trial.agent.heard
