import os
import subprocess
import unicodedata

import pytest

from handrail.audit.discovery import find_scopes
from handrail.records.failures import HandrailError


def make(root, *paths, **files):
    for path, text in (dict.fromkeys(paths, "") | files).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def refusal(root, *globs):
    with pytest.raises(HandrailError) as caught:
        find_scopes(root, globs)
    return str(caught.value)


GLOBS = '["./libs/*/", "apps/{café app,gone}", "!**/old/**"]'
TOML = 'members = [\n  "libs/*", # all\n  "apps/café app",\n]\nexclude = ["libs/old"]\n'


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("name", "marker", "text"),
    [
        ("package.json", "package.json", f'{{"a": "b//c", // ours\n"workspaces": {GLOBS}}}'),
        ("package.json", "package.json", f'{{"workspaces": /*\n*/ {{"packages": {GLOBS}}}}}'),
        ("pnpm-workspace.yaml", "package.json", f"# ours\nall: &a {GLOBS}\npackages: *a\n"),
        ("Cargo.toml", "Cargo.toml", f"[workspace]\n{TOML}"),
        ("pyproject.toml", "pyproject.toml", f"[project]\n[tool.uv.workspace]\n{TOML}"),
        (
            "go.work",
            "go.mod",
            'go 1.22\nuse ./libs/a// one\nuse (\n\n\t"./apps/café app"\n\t// ./libs/old\n\t../x\n)'
            "\nreplace (\n\ta => ./libs/old\n)\n",
        ),
    ],
)
def test_workspace_members(tmp_path, name, marker, text, start, newline):
    folders = ["libs/a", "libs/a/deep", "libs/old", "apps/café app", "x/libs/b", "packages/c"]
    make(tmp_path, "libs/notes/a.md", *(f"{folder}/{marker}" for folder in folders))
    make(tmp_path, **{name: start + text.replace("\n", newline)})
    assert find_scopes(tmp_path, []) == ["apps/café app", "libs/a"]


def test_workspaces_add_up_and_a_root_package_with_code_is_a_scope(tmp_path):
    make(tmp_path, "web/package.json", "stale/package.json", "core/Cargo.toml", "src/main.rs")
    manifests = {
        "pnpm-workspace.yaml": "packages: ['web/**']",
        "package.json": '{"workspaces": ["stale"]}',
        "Cargo.toml": '[package]\n[workspace]\nmembers = ["core"]',
    }
    make(tmp_path, "web/node_modules/x/package.json", **manifests)
    assert find_scopes(tmp_path, []) == [".", "core", "web"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("package.json", '{\n"a": 1\n"b": 2}', "3: Expecting ','"),
        ("package.json", '{\n"workspaces": "a/*"}', "2: workspaces must be a list"),
        ("package.json", "[]", "1: expected a mapping"),
        ("package.json", b'{\n"a": "\xe9"}', "2: the text is not UTF-8"),
        ("package.json", "[" * 100_000, "1: it is nested too deeply"),
        ("package.json", " " * 2_000_000, "1: the file is larger"),
        ("pnpm-workspace.yaml", "packages:\n- a\n- !b", "3: could not determine"),
        ("pnpm-workspace.yaml", "\npackages:\n- 1", "2: packages must be a list"),
        ("Cargo.toml", "[workspace]\nmembers = [a]\n", "2: Invalid value"),
        ("pyproject.toml", "[tool.uv]\n\nworkspace = 1", "3: expected a mapping"),
        ("go.work", "go 1.22\nuse (\n./a\n", "2: this ( is never closed"),
        ("go.work", "go 1.22\nuse ./gone\n", "2: the member ./gone has no go.mod"),
        ("Cargo.toml", '[workspace]\nmembers = [\n"x/*",\n"a/"]', "4: the member a/ has no Cargo"),
        ("go.work", "go 1.22\nuse ./my app\n", "2: expected `use PATH`"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_manifest_names_file_line_and_cause(tmp_path, name, text, message):
    make(tmp_path, "a/a.py", **{name: text})
    assert refusal(tmp_path).startswith(f"{tmp_path / name}:{message}")
    assert find_scopes(tmp_path, ["a"]) == ["a"]


@pytest.mark.parametrize(
    ("files", "scopes"),
    [
        (
            "packages/a/a.md packages/build/b.js packages/README lib/c.js",
            "packages/a packages/build",
        ),
        ("a/a.py a/x/x.py b/b.go tests/t.py docs/conf.py setup.py vendor/v/v.go img/a.png", "a b"),
        ("a/a.py b/b.py main.py", ". a b"),
        ("main.py", "."),
        ("src/a/a.py src/b/b.py web/w.ts vite.config.ts", "src/a src/b web"),
        ("src/app/__init__.py src/app/a/a.py src/app/b/b.py", "src/app/a src/app/b"),
        ("src/app/api.py src/app/a/a.py src/app/b/b.py", "src/app src/app/a src/app/b"),
        ("src/app/api.py src/app/a/a.py", "src/app"),
        ("app/__init__.py app/a/a.py", "app"),
        ("src/main.rs build.rs", "src"),
        (
            "src/main/java/x/a/A.java src/main/java/x/b/B.java",
            "src/main/java/x/a src/main/java/x/b",
        ),
        ("tests/test_a.py", "tests"),
    ],
)
def test_layouts_without_a_workspace(tmp_path, files, scopes):
    assert find_scopes(make(tmp_path, *files.split()), []) == scopes.split()


@pytest.mark.parametrize("repository", [None, "own", "ignores it"])
@pytest.mark.parametrize("globs", [[], ["*"]])
def test_what_is_never_a_scope(tmp_path, repository, globs):
    root = tmp_path / "root"
    make(tmp_path, "outside/a.py", **{".gitignore": "/root"})
    names = ["a", "venv", "made é", ".hidden", "node_modules", "__pycache__", "site-packages", "py"]
    make(root, *(f"{name}/a.py" for name in names), "py/pyvenv.cfg", **{".gitignore": "made*\r\n"})
    (root / "empty/too").mkdir(parents=True)
    os.symlink(tmp_path / "outside", root / "link")
    if repository:
        subprocess.run(["git", "init", "-q", root if repository == "own" else tmp_path], check=True)
    assert find_scopes(root, globs) == ["a", "venv"]


def test_a_tracked_folder_is_not_ignored(tmp_path):
    make(tmp_path, "a/a.py", "b/b.py", **{".gitignore": "a/"})
    subprocess.run("git init -q && git add -f a", shell=True, cwd=tmp_path, check=True)
    assert find_scopes(tmp_path, []) == ["a", "b"]


def test_scope_globs(tmp_path):
    decomposed = unicodedata.normalize("NFD", "é")
    make(tmp_path, "a/x/f", "a/y/z/f", "a/file", "[id]/f", f"{decomposed}/f")
    globs = ["a/*", "./a/x/", "[id]", "é", ".", str(tmp_path / "a")]
    assert find_scopes(tmp_path, globs) == [".", "[id]", "a", "a/x", "a/y", decomposed]
    for glob in ["b/*", "a/file", "..", "/", ""]:
        assert f"--scope {glob!r} matches no folder" in refusal(tmp_path, "a", glob)
    assert "not supported" in refusal(tmp_path, "a/!(x)")


def test_no_scope_is_an_error_that_says_what_to_do(tmp_path):
    assert "--scope GLOB" in refusal(make(tmp_path, "notes/a.md"))
    assert "is not a folder" in refusal(tmp_path / "gone")
