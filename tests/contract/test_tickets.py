"""Tickets as people and trackers keep them."""

import json

import pytest

from handrail.contract.tickets.files import read_tickets
from handrail.records import limits
from handrail.records.failures import HandrailError

TITLE, BODY = "Round half up", "Use #ff0000, in EUR"
RICH = {"type": "doc", "content": [{"type": "paragraph", "content": [{"text": BODY}]}]}
GITHUB = [
    {"number": 3, "id": 99, "title": TITLE, "body": BODY, "labels": [{"name": "documentation"}]},
    {"number": 4, "title": "Old", "state": "CLOSED"},
]
# Each holds one open ticket and one that is finished.
FORMS = {
    "lines.txt": (f"# Tonight\n{TITLE}: {BODY}\n[x] Old\n", "round-half-up-use-ff0000-in-eur"),
    "bullets.txt": (f"- {TITLE}\n  {BODY}\n- ~~Old~~\n", "round-half-up"),
    "todo.md": (f"# To do\n\n- [ ] {TITLE}\n  - {BODY}\n\n## Done\n\n- Old\n", "round-half-up"),
    "list.yaml": (
        f"- id: 1.10\n  task: {TITLE}\n  body: {BODY}\n- {{task: Old, done: true}}",
        "1.10",
    ),
    "jira.csv": (
        f'Summary,Issue key,Issue id,Description,Status\n{TITLE},P-1,7,"{BODY}",\nOld,P-2,8,,Done',
        "P-1",
    ),
    "sheet.csv": (f"Sprint 4\n\nID;Title;Notes;Done\n7;{TITLE};{BODY};\n;;;\n8;Old;;yes\n", "7"),
    "pasted.md": (f"\x1b[1m•\xa0{TITLE}\x1b[0m\n\xa0 {BODY}\n•\xa0[x] Old", "round-half-up"),
    "frame.json": (json.dumps([GITHUB[0] | {"number": 3.0}, GITHUB[1]]), "3"),
    "github.json": (json.dumps(GITHUB), "3"),
    "github.jsonl": ("\n".join(map(json.dumps, GITHUB)), "3"),
    "pages.json": ("".join(json.dumps([each]) for each in GITHUB), "3"),
    "gitlab.json": (
        json.dumps(
            [
                {"id": 76, "iid": 6, "title": TITLE, "description": BODY, "state": "opened"},
                {"id": 77, "iid": 7, "title": "Old", "state": "closed"},
            ]
        ),
        "6",
    ),
    "jira.json": (
        json.dumps(
            {
                "issues": [
                    {"id": "1", "key": "P-1", "fields": {"summary": TITLE, "description": RICH}},
                    {"key": "P-2", "fields": {"summary": "Old", "status": {"name": "Done"}}},
                ]
            }
        ),
        "P-1",
    ),
    "prd.json": (
        json.dumps(
            {
                "userStories": [
                    {"id": "US-1", "title": TITLE, "acceptanceCriteria": [BODY], "passes": False},
                    {"id": "US-2", "title": "Old", "passes": True},
                ]
            }
        ),
        "US-1",
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="tickets.yaml"):
        (path := tmp_path / name).write_bytes(text.encode())
        return read_tickets(path)

    return read


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read_whole_however_it_was_saved(read, name):
    text, id = FORMS[name]
    ticket, old = read(text, name)
    assert ticket["task"].startswith(TITLE) and BODY in ticket["task"]
    assert (ticket["id"], ticket["finished"], old["finished"]) == (id, False, True)
    assert read("\ufeff" + text.replace("\n", "\r\n"), name) == [ticket, old]
    assert read(json.dumps([ticket, old])) == [ticket, old]


def test_an_issue_gives_its_number_and_its_kind(read):
    ticket = read(*FORMS["github.json"][:1], "a.json")[0]
    assert (ticket["closes"], ticket["kind"]) == (3, "docs")
    assert read("Number,Title\n1,Round\n", "a.csv")[0]["closes"] is None  # it may count the rows


def test_what_a_tracker_changes_by_itself_leaves_the_hash_alone(read):
    def hashed(**more):
        return read(json.dumps([{"key": "P-1", "title": TITLE, **more}]))[0]["text_hash"]

    noise = {"Last Viewed": "1/Oct/25 1:05 PM", "Seen": "1 Oct 25 1:05", "comments": ["Any news?"]}
    noise["customfield_10020"] = [{"id": 4, "name": "Sprint four", "goal": "Ship the new cart"}]
    assert hashed() == hashed(**noise) != hashed(acceptanceCriteria=["Fast"])


def test_ids_come_from_words_in_any_script_and_never_from_a_position(read):
    tasks = ["Исправить итог", "修复合计", "🙂", "🙃", "Café", "Cafe!"]
    ids = [each["id"] for each in read(json.dumps(tasks))]
    assert ids[:2] == ["исправить-итог", "修复合计"] and len(set(ids)) == len(tasks)
    assert [each["id"] for each in read(json.dumps(tasks[::-1]))] == ids[::-1]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.yaml", "- A\n- {task: B, depend_on: [a]}", ':2: .*did you mean "depends_on"'),
        ("a.yaml", "- A\n- {task: B, depends_on: [z]}", ':2: .*no ticket has the id "z"'),
        ("a.yaml", "- {task: A, depends_on: b}\n- {task: B, depends_on: a}", ":1: .*a cycle"),
        ("a.yaml", "- {task: A, kind: dogs}", ':1: .*unknown kind "dogs"'),
        ("a.yaml", "- {task: A, allow: [al]}", ':1: .*unknown doubt "al"'),
        ("a.json", '[\n{"number": 1, "state": "open"}]', ":2: .*it has no text"),
        ("a.jsonl", '{"title": "A"}\n{"title": }', ":2: .*not valid JSON"),
        ("a.csv", "Id,Title\n1,Round, then add\n", ":2: .*3 cells, but 2 columns"),
        ("a.csv", "a,b\n1,2\n", ":1: .*no row names a column"),
        ("a.md", "Just a thought.", ":1: .*no list"),
    ],
)
def test_a_refusal_gives_the_line_the_cause_and_the_forms(read, name, text, said):
    with pytest.raises(HandrailError, match=f"{name}{said}.*\nTickets can be"):
        read(text, name)


def test_too_many(read):
    with pytest.raises(HandrailError, match="the limit is 10,000"):
        read("Mend\n" * (limits.TICKETS + 1), "a.txt")
