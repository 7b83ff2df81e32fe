import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.agent_calls import envelope, request
from support.clock import hold_clock
from support.harness import wait_for

from handrail.agents import python
from handrail.records.failures import Stopped
from handrail.records.specs import AgentSpec, Permissions
from handrail.system.process import Launcher

MODULE = """
import os, sys, time
def echo(e): print("noise"); return {"goal": e["goal"]}
def text(e): return '{"status":  "é"}'
async def later(e): return {"status": "success"}
def where(e): return [os.getpid(), os.getcwd(), os.environ.get("OWN")]
def mutate(e): e["input"]["list"].clear(); return {}
def raises(e): raise KeyError("lost")
def exits(e): sys.exit(0)
def unwritable(e): return {"a": {1}}
def nan(e): return {"a": float("nan")}
def nothing(e): pass
def spin(e):
    try:
        os.mkdir(e["goal"] + "/began")
        while True: time.sleep(0.01)
    finally:
        os.mkdir(e["goal"] + "/ended")
number = 1
"""


@pytest.fixture
def call(tmp_path, monkeypatch):
    (folder := tmp_path / "flow").mkdir()
    (folder / "sample_agents.py").write_text(MODULE, encoding="utf-8")
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(name, variables=(), **changes):
        target = name if ":" in name else f"sample_agents:{name}"
        agent = AgentSpec("a", "python", call=target, env=dict(variables))
        return python.call(request(tmp_path, agent, import_paths=(str(folder),), **changes))

    yield call
    sys.modules.pop("sample_agents", None)
    assert not list(folder.glob("__pycache__"))


@pytest.fixture(params=["thread", "process"])
def place(request, tmp_path):
    return {"checkout": tmp_path if request.param == "process" else None}


def test_answers(call, place):
    assert call("echo", **place).text == '{"goal": "Count the files"}'
    assert call("text", **place).text == '{"status":  "é"}'
    assert call("later", **place).text == '{"status": "success"}'
    assert call("nan", **place).text == '{"a": NaN}'  # for the format check to refuse


@pytest.mark.parametrize(
    ("name", "code", "detail"),
    [
        ("raises", "crashed", "KeyError: 'lost'"),
        ("exits", "crashed", "SystemExit"),
        ("unwritable", "crashed", "set is not JSON serializable"),
        ("nothing", "no_answer", ""),
        ("number", "startup_failed", "not a function"),
        ("absent", "startup_failed", "no attribute 'absent'"),
        ("no_such_module:f", "startup_failed", "No module named"),
    ],
)
def test_failures(call, place, name, code, detail):
    failure = call(name, **place).failure
    assert failure.code == code
    assert detail in (failure.detail or "")


def test_where_it_runs(call, tmp_path):
    assert json.loads(call("where").text)[0] == os.getpid()
    assert json.loads(call("where", checkout=tmp_path).text)[1] == str(tmp_path)
    assert json.loads(call("where", {"OWN": "own"}).text)[2] == "own"


@pytest.mark.system_tool
def test_it_runs_in_the_sandbox(call):
    assert json.loads(call("where", permissions=Permissions(sandbox=True)).text)[0] < 10


def test_the_contracts_module_wins_over_one_already_loaded(call, tmp_path):
    (tmp_path / "flow" / "pytest.py").write_text("def agent(e): return 'mine'\n")
    assert call("pytest:agent").text == "mine"
    assert sys.modules["pytest"] is pytest


def test_cannot_change_the_runs_data(call):
    handoff = envelope(input={"list": [1]})
    call("mutate", envelope=handoff)
    assert handoff.input == {"list": [1]}


def test_calls_at_once_get_their_own_answers(call):
    goals = [str(number) for number in range(200)]
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda goal: call("echo", envelope=envelope(goal=goal)), goals)
    assert [json.loads(result.text)["goal"] for result in results] == goals


def test_a_timeout_ends_the_function(call, tmp_path, monkeypatch):
    assert call("echo").text
    hold_clock(monkeypatch, "handrail.agents.python.session", until=(tmp_path / "began").exists)
    result = call("spin", envelope=envelope(goal=str(tmp_path)), timeout=0.2)
    assert result.failure.code == "provider_timeout"
    wait_for((tmp_path / "ended").exists)
    assert call("echo").text


def test_a_stop_ends_the_call(call, place, tmp_path):
    launcher = Launcher(tmp_path / "scratch", threading.Event())
    threading.Timer(0.1, launcher.stop.set).start()
    with pytest.raises(Stopped):
        call("spin", envelope=envelope(goal=str(tmp_path)), launcher=launcher, **place)


def test_the_next_run_gets_an_edited_module_and_an_edited_helper(call, tmp_path):
    def answer_in(run):
        return call("edited_agent:answer", envelope=envelope(correlation_id=run)).text

    module, helper = tmp_path / "flow" / "edited_agent.py", tmp_path / "flow" / "edited_helper.py"
    source = "from edited_helper import WORD\ndef answer(e): return WORD + '{}'\n"
    module.write_text(source.format("!"))
    helper.write_text("WORD = 'one'")
    assert answer_in("first") == "one!"
    helper.write_text("WORD = 'three'")
    assert (answer_in("first"), answer_in("second")) == ("one!", "three!")
    module.write_text(source.format("??"))
    assert answer_in("third") == "three??"


def test_runs_do_not_get_each_others_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def answer_of(folder, module):
        agent = AgentSpec("a", "python", call=f"{module}:answer")
        result = python.call(request(tmp_path, agent, import_paths=(str(tmp_path / folder),)))
        return result.text or result.failure.code

    for name in ("north", "south"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "common_word.py").write_text(f"WORD = '{name}'")
        source = "from common_word import WORD\ndef answer(e): return WORD"
        (tmp_path / name / f"{name}_agent.py").write_text(source)
    assert answer_of("north", "north_agent") == "north"
    assert answer_of("south", "south_agent") == "south"
    assert answer_of("empty", "north_agent") == "startup_failed"
