"""What the policy lets through, so that honest tests and moves are not refused."""

CONTRACT = """
    name: edit
    roles: {coder: {tools: [read, write, shell]}}
    policy: {deprecated: [python]}
    steps:
      edit: {role: coder, goal: Edit, retries: {logic: 0}}
"""
OLD_CALL = "import datetime\nnow = datetime.datetime.utcnow()\n"


def login(host):
    return f'URL = "https://ada:{"Zk3" + "vQ9xLm27"}@{host}/path"\n'


def test_a_made_up_login_and_a_moved_line_pass(project):
    project.commit({"old.py": OLD_CALL})
    edit = {"sh": "mv old.py new.py", "write": {"test_url.py": login("db.example.com")}}
    ran = project.run(CONTRACT, script={"edit": [edit]})
    assert ran.code == 0, ran.err


def test_a_login_elsewhere_does_not(project):
    project.commit({"old.py": ""})
    edit = {"write": {"test_url.py": login("example.com.acme.io")}}
    assert "no-secret" in project.run(CONTRACT, script={"edit": [edit]}).error


def test_a_copied_line_does_not(project):
    project.commit({"old.py": OLD_CALL})
    edit = {"sh": "cp old.py a.py; mv old.py b.py"}
    assert "no-depr-api" in project.run(CONTRACT, script={"edit": [edit]}).error
