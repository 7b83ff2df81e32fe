"""What an audit covers, what its agents can see, and that it says what it left out."""

from support.harness import handrail

from handrail.audit import splitting


def items(project):
    return sorted(call["item"] for call in project.calls())


def looking(audit, project):
    """Each agent notes the files of its checkout."""
    seen = project.folder / "seen"
    look = f'echo "$ITEM:" $(find . -name .git -prune -o -type f -print | LC_ALL=C sort) >> {seen}'
    project.script({"*": [audit.says() | {"sh": look}]})
    return lambda: set(seen.read_text().replace("./", "").splitlines())


def test_the_terminal_and_every_report_say_what_was_left_out(audit, project):
    audit.packages("a", "b")
    project.commit({"packages/a/vendor/v.py": ""})
    ran = audit("--scope", "packages/a", "--format", "sarif,junit,html")
    left_out = {"vendored": 1, "outside_scope": 1}
    assert audit.summary["coverage"] == {"files": 3, "audited": 1, "left_out": left_out}
    reports = [audit.read(f"quality_report.{end}") for end in ("md", "sarif", "xml", "html")]
    for text in (*reports, ran.out, ran.err.partition("Run ")[0]):
        assert "1 of 3 source files" in text and "named scopes: 1 (packages/b)" in text


def test_the_settings_name_and_exclude_scopes_and_none_of_their_commands_run(audit, project):
    audit.packages("a", "b", "old")
    settings = f"""audit: {{scopes: ["packages/*"], exclude: [packages/old, "*_pb.py"]}}
workspace: {{setup: touch {project.folder}/ran}}"""
    files = dict.fromkeys(["packages/a/x_pb.py", "lib/l.py", "AGENTS.md", "notes.md"], "")
    project.commit(files | {".handrail/settings.yaml": settings, "package.json": "{}"})
    seen = looking(audit, project)
    assert handrail(*audit.arguments()).code == 0
    assert seen() == {f"packages/{n}: AGENTS.md package.json packages/{n}/a.py" for n in "ab"}
    assert audit.summary["coverage"]["left_out"] == {"excluded": 2, "outside_scope": 1}
    assert not (project.folder / "ran").exists()
    assert audit("--list", "--scope", "packages/old").out == "packages/old\n"


def test_each_part_of_a_large_folder_has_only_its_own_files(audit, project, monkeypatch):
    monkeypatch.setattr(splitting, "SCOPE_BYTES", 20)
    project.commit({f"lib/{name}.py": "import os\n" for name in ("[a]", "b", "c")})
    seen = looking(audit, project)
    assert handrail(*audit.arguments()).code == 0
    assert seen() == {"lib: lib/[a].py lib/b.py", "lib#2: lib/c.py"}
    assert audit("--agent", "static").code == 0
    assert [len(result["findings"]) for result in audit.summary["results"]] == [2, 1]


def test_since_takes_the_scopes_that_the_branch_touched(audit, project):
    audit.packages(*"abcde")
    project.commit({"packages/b/gone.py": ""})
    project.git("branch", "trunk")
    assert audit("--since", "trunk", "--format", "sarif,junit,html,tickets").code == 0
    assert audit.summary["coverage"] == {"files": 6, "audited": 0, "left_out": {"outside_since": 6}}
    project.git("checkout", "-q", "trunk")
    project.commit({"packages/e/a.py": "only on trunk"})
    project.git("checkout", "-q", "-")
    project.commit({"packages/a/a.py": "committed"})
    (project.repo / "packages/b/gone.py").unlink()
    (project.repo / "packages/c/new.py").touch()
    assert audit("--since", "trunk").code == 0
    assert items(project) == [f"packages/{name}" for name in "abc"]
    assert audit("--list", "--since", "trunk", "--from", "HEAD").out == "packages/a\n"


def test_from_finds_the_scopes_of_that_commit(audit, project):
    audit.packages("a")
    audit.packages("b")
    assert audit("--from", "HEAD~1").code == 0
    assert (items(project), audit.summary["coverage"]["files"]) == (["packages/a"], 1)


def test_a_partial_answer_that_read_nothing_is_a_failure(audit):
    audit.packages("a")
    assert audit("--retries", "0", a=[audit.says(status="partial")]).code == 1
    assert audit.summary["coverage"] == {"files": 1, "audited": 0, "left_out": {"unanswered": 1}}


def test_a_script_with_no_suffix_is_a_source_file(audit, project):
    audit.packages("a")
    script = "#!/bin/sh\n# FIXME: this deletes too much\n"
    project.commit({"bin/deploy": script, "gradlew": script, "notes/LICENSE": "# Terms\n"})
    assert audit("--agent", "static").code == 0
    assert audit.summary["coverage"] == {"files": 3, "audited": 2, "left_out": {"supporting": 1}}
    [finding] = audit.summary["results"][0]["details"]
    assert (finding["path"], finding["line"]) == ("bin/deploy", 2)
