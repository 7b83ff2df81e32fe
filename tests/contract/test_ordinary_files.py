"""Contracts and input files, as people and their editors save them."""

import json
import os
from textwrap import dedent

import pytest
from support.harness import handrail as cli

import handrail
from handrail.contract.reading.run_inputs import read_inputs

CONTRACT = dedent("""\
    name: prüfung
    version: 1.10
    workspace: none
    inputs:
      release: string
      country: [no, se]
      größe: integer
      due: date
      notes: string
    steps:
      schritt-ä:
        goal: |
          Prüfe {{ inputs.release }}
          für {{ inputs.country }}
        constraints: [no, 2024-10-11]
        input: {since: 2024-10-11, all: inputs}
        retries: {logic: 2}
""")
INPUTS = "release: 1.10\ncountry: no\ngröße: 3\ndue: 2024-10-11\nnotes: |\n  a\n  é\n"
MEANT = {"release": "1.10", "country": "no", "größe": 3, "due": "2024-10-11", "notes": "a\né\n"}
FORMS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: f"\n \n{text}\n\n",
    "comments": lambda text: "# für\n" + text.replace("\n", "  # {{ note\n# more\n", 1) + "# end",
    "markers": lambda text: f"---\n{text}...\n",
    "indented": lambda text: "".join(f"  {line}" for line in text.splitlines(keepends=True)),
}


def saved(folder, text, name="file.yaml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.fixture
def clean(tmp_path):
    return handrail.load(saved(tmp_path, CONTRACT, "clean.yaml"))


@pytest.mark.parametrize("form", FORMS)
def test_a_contract_and_its_inputs_read_the_same(tmp_path, clean, form):
    assert handrail.load(saved(tmp_path, FORMS[form](CONTRACT))).id == clean.id
    assert read_inputs(clean, saved(tmp_path, FORMS[form](INPUTS)), []) == MEANT


@pytest.mark.parametrize("form", ["bom", "crlf", "bom and crlf"])
def test_json_and_text_inputs_read_the_same(tmp_path, clean, form):
    as_json = saved(tmp_path, FORMS[form](json.dumps(MEANT, indent="\t")), "inputs.json")
    assert read_inputs(clean, as_json, []) == MEANT
    notes = saved(tmp_path, FORMS[form](MEANT["notes"]), "notes.txt")
    assert read_inputs(clean, None, [f"notes=@{notes}"]) == {"notes": MEANT["notes"]}


@pytest.mark.parametrize("form", ["bom and crlf", "blank lines"])
@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("[bug] It crashes\n[ui] #4 is slow\n", ["[bug] It crashes", "[ui] #4 is slow"]),
        ("[bug] #4\n", ["[bug] #4"]),
        ("#31 It crashes\n#32 It hangs\n", ["#31 It crashes", "#32 It hangs"]),
        ("--all is ignored\n-v too\n", ["--all is ignored", "-v too"]),
        ("# Tonight\nOne: two\n## Later\nThree\n", ["One: two", "Three"]),
        ("# Tonight\n- One\n- Two\n", ["One", "Two"]),
        ("---\n- One\n", ["One"]),
        ("[One, Two]  # both\n", ["One", "Two"]),
        ('["[bug] One",\n "Two"]\n', ["[bug] One", "Two"]),
    ],
)
def test_a_text_file_for_a_list_is_yaml_only_if_it_opens_a_list(tmp_path, text, meant, form):
    contract = "inputs: {items: {type: array, items: {type: string}}}\nsteps: {a: {goal: A}}"
    file = saved(tmp_path, FORMS[form](text), "items.txt")
    workflow = handrail.load(saved(tmp_path, contract))
    assert read_inputs(workflow, None, [f"items=@{file}"]) == {"items": meant}


def test_anchors_and_merges_read_as_if_written_out(tmp_path, clean):
    shared = "x-shared:\n  - &patient {retries: {logic: 2}, goal: Other}\n  - &text string\n"
    text = CONTRACT.replace("retries: {logic: 2}", "<<: *patient").replace("string", "*text")
    assert handrail.load(saved(tmp_path, shared + text)).id == clean.id
    inputs = saved(tmp_path, "release: &it 1.10\nnotes: *it\n")
    assert read_inputs(clean, inputs, []) == {"release": "1.10", "notes": "1.10"}


def test_flags_keep_their_meaning(clean):
    assert read_inputs(clean, None, [f"{key}={value}" for key, value in MEANT.items()]) == MEANT


def test_names_spaces_and_spellings_reach_the_agent_under_the_c_locale(project):
    folder = project.folder / "meine Verträge"
    folder.mkdir()
    saved(folder, '\ufeff{"type": "object", "description": "Größe"}\r\n', "die größe.json")
    contract = saved(folder, CONTRACT + "    output_schema: die größe.json\n", "ein prüf.yaml")
    inputs = saved(folder, INPUTS.replace("größe: 3\n", ""), "die eingabe ü.yaml")
    arguments = project.run_arguments(contract, "--inputs", inputs, "-i", "größe=3")
    ran = project.finish(project.spawn(*arguments, env=os.environ | {"LC_ALL": "C"}))
    assert ran.code == 0, ran.err
    (call,) = project.calls("schritt-ä")
    assert (call["contract"]["name"], call["contract"]["version"]) == ("prüfung", "1.10")
    assert (call["goal"], call["constraints"]) == ("Prüfe 1.10\nfür no\n", ["no", "2024-10-11"])
    assert call["input"] == {"since": "2024-10-11", "all": MEANT}
    assert call["output_schema"]["description"] == "Größe"


def test_versions_stay_text_or_get_a_warning(tmp_path):
    text = "steps: {each: {for_each: [3.9, 3.10], steps: {a: {goal: Go, input: {v: 3.10}}}}}"
    workflow = handrail.load(saved(tmp_path, text))
    assert workflow.steps[0].work.items == ["3.9", "3.10"]
    assert [warning.message for warning in workflow.warnings] == ["3.10 is the number 3.1"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b"    goal: {{ inputs.task }}", "in quotes"),
        (b"    goal: {{ inputs.task }} now", "in quotes"),
        (b"    run: [echo, {{ item }}]", "in quotes"),
        (b"    goal: {% if true %}Go{% endif %}", "in quotes"),
        (b"    goal: Fix this: now", 'quote a value that holds ": "'),
        (b"    constraints: [Note: none]", 'quote a value that holds ": "'),
        (b"    write: !tests", "quote a value that starts with !"),
        (b"    write: *.py", "quote a value that starts with *"),
        (b"    write:  # [/src]", '"write" has no value'),
        (b"\tgoal: Go", "not tabs"),
        (b"    goal: Pr\xfcfe", "save it as UTF-8"),
    ],
)
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_common_slip_gets_its_line_and_its_fix(tmp_path, line, said, end):
    (path := tmp_path / "slip.yaml").write_bytes(end.join([b"steps:", b"  a:", line, b""]))
    ran = cli("check", path)
    assert ran.code == 2
    assert any(p.startswith(f"{path}:3: ") and said in p for p in ran.err.splitlines()), ran.err


@pytest.mark.parametrize("text", ["", "# nothing\n", "- a\n", "steps:\n", "a: 1\n---\nb: 2\n"])
def test_a_file_that_is_no_contract_is_refused(tmp_path, text):
    with pytest.raises(handrail.ContractError, match=r"file.yaml:\d: error"):
        handrail.load(saved(tmp_path, text))


def test_a_no_break_space_and_a_nan_are_named(tmp_path, clean):
    with pytest.raises(handrail.ContractError, match="no-break space"):
        handrail.load(saved(tmp_path, CONTRACT.replace("version: ", "version:\xa0")))
    with pytest.raises(handrail.ContractError, match="NaN"):
        read_inputs(clean, saved(tmp_path, '{"größe": NaN}'), [])


def test_a_bad_input_is_named_with_its_line(tmp_path, clean):
    with pytest.raises(handrail.ContractError, match=r':3: .*relase.*did you mean "release"'):
        read_inputs(clean, saved(tmp_path, '{\n"due": "2024-10-11",\n"relase": "1"\n}'), [])
