import os
import subprocess
import unicodedata

import pytest

from handrail.audit import splitting
from handrail.audit.inventory import inventory_of
from handrail.audit.plan import Choices, make_plan
from handrail.records.failures import HandrailError


def make(root, *paths, **files):
    for path, text in (dict.fromkeys(paths, "") | files).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def plan_of(root, **choices):
    with inventory_of(root) as inventory:
        return make_plan(inventory, Choices(**choices))


def find_scopes(root, globs):
    return list(plan_of(root, scopes=globs).scopes)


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
        ("package.json", '{\n"workspaces": ["%s"]}' % ("{a,b}" * 30), "2: the braces of the glob"),
        ("rush.json", '{\n"projects": [{}]}', "2: each of projects needs"),
        ("rush.json", '{"projects": [\n{"projectFolder": "x"}]}', "2: the member x has no package"),
        ("pom.xml", "<project>\n<modules></project>", "2: mismatched tag"),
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
            "lib packages/a packages/build",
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


def crate(*lines):
    return "\n".join(["[package]", *lines])


LAYOUTS = {
    "an npm root package": (
        {"package.json": '{"main": "lib/a.js", "workspaces": ["w/*"]}'},
        "lib/a.js bin/b.js w/x/package.json w/x/x.js",
        ". w/x",
    ),
    "what no workspace claims": (
        {"package.json": '{"workspaces": ["w/*"]}'},
        "w/x/package.json w/x/x.js w/loose/a.js tools/deep/t.py scripts/s.sh",
        "scripts tools w/loose w/x",
    ),
    "Cargo's path members": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["a"]\nexclude = ["x/out"]\n'
            'dependencies = {c = {path = "x/c"}, unused = {path = "x/unused"}}',
            "a/Cargo.toml": crate("[dev-dependencies]", 'b.path = "../x/b"', 'o.path = "../x/out"'),
            "x/b/Cargo.toml": crate("[target.'cfg(unix)'.dependencies]", "c.workspace = true"),
        },
        "x/c/Cargo.toml x/out/Cargo.toml x/unused/Cargo.toml",
        "a x/b x/c",
    ),
    "nested workspaces": (
        {
            "web/package.json": '{"workspaces": ["apps/*", "../shared"]}',
            "native/Cargo.toml": '[workspace]\nmembers = ["a"]',
            "template/package.json": "{{ broken }}",
        },
        "web/apps/a/package.json shared/package.json native/a/Cargo.toml template/t.js",
        "native/a shared template web/apps/a",
    ),
    "several go.mod": (
        {},
        "go.mod a.go sdk/go.mod sdk/a.go sdk/m/go.mod sdk/m/a.go",
        ". sdk sdk/m",
    ),
    "several pyproject.toml": (
        {},
        "x/a/pyproject.toml x/a/a.py x/b/pyproject.toml x/b/b.py x/b/tests/p/pyproject.toml",
        "x/a x/b",
    ),
    "Rush": (
        {
            "rush.json": '/* ours */ {"projects": [{"projectFolder": "apps/a"}, // one\n'
            '{"projectFolder": "libs/b"}]}'
        },
        "apps/a/package.json libs/b/package.json libs/c/package.json",
        "apps/a libs/b",
    ),
    "Nx": ({"nx.json": "{}"}, "apps/a/project.json libs/x/b/project.json", "apps/a libs/x/b"),
    "Lerna": ({"lerna.json": '{"packages": ["m/*"]}'}, "m/a/package.json", "m/a"),
    "commas after the last item": (
        {"lerna.json": '{"packages": ["m/*", "x,]", // all\n],\n}'},
        "m/a/package.json x,]/package.json",
        "m/a x,]",
    ),
    "Maven": (
        {
            "pom.xml": '<project xmlns="urn:pom"><modules><module>a</module>'
            "<!-- <module>no</module> --><module> group </module></modules></project>",
            "group/pom.xml": "<project><modules><module>b/pom.xml</module></modules></project>",
        },
        "a/pom.xml no/pom.xml group/b/pom.xml group/b/src/main/java/com/example/B.java",
        "a group/b",
    ),
    "Gradle": (
        {
            "settings.gradle.kts": 'include(\n":a",\n"x:b", // "no"\n)\ninclude \'c\'\n'
            'project(":c").projectDir = file("moved/c")\n// include("no")',
        },
        "a/f x/b/f moved/c/f no/f x/b/computed/build.gradle x/b/computed/A.java",
        "a moved/c x/b/computed",
    ),
    "com.example": ({}, "api/src/main/java/com/example/docs/A.java web/a.js", "api web"),
    "a build tool's wrapper": (
        {"gradlew": "#!/bin/sh", "notes/LICENSE": "# Terms"},
        "mvnw.cmd app/pom.xml app/A.java windows/start.bat",
        "app windows",
    ),
    "members named like vendored code": (
        {"package.json": '{"workspaces": ["p/*"]}'},
        "p/vendor/package.json p/vendor/a.js p/dist/package.json p/dist/a.js",
        "p/dist p/vendor",
    ),
    "fixtures and playgrounds": (
        {"pnpm-workspace.yaml": "packages: ['p/*', 'p/**/__tests__/**', 'playground/**', docs]"},
        "p/a/package.json p/a/__tests__/f/package.json docs/package.json "
        + " ".join(f"playground/{n}/package.json playground/{n}/a.js" for n in range(9)),
        "docs p/a playground",
    ),
}


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_with_packages(tmp_path, layout, start, newline):
    manifests, files, scopes = LAYOUTS[layout]
    saved = {name: start + text.replace("\n", newline) for name, text in manifests.items()}
    plan = plan_of(make(tmp_path, *files.split(), **saved))
    assert list(plan.scopes) == scopes.split()
    assert set(plan.left_out.values()) <= {"supporting"}


def test_many_double_stars_are_matched_without_backtracking(tmp_path):
    deep = "/".join("a" * 25)
    assert "matches no folder" in refusal(make(tmp_path, f"{deep}/f"), "**/" * 40 + "b")


def test_every_source_file_is_in_one_scope_or_has_a_reason(tmp_path):
    reasons = {
        "old/a.py": "excluded",
        "app/a/skip.py": "excluded",
        "app/a/vendor/v.py": "vendored",
        "app/a/copied.py": "vendored",
        "env/lib/a.py": "vendored",
        "app/b/dist/b.js": "generated",
        "app/b/made.py": "generated",
        ".github/release.py": "hidden",
        "tests/test_a.py": "supporting",
        "app/__init__.py": "stub",
        "far/a.py": "sparse",
    }
    texts = {"app/b/made.py": "# @generated\n", ".gitattributes": "copied.py linguist-vendored"}
    make(
        tmp_path, *reasons, "env/pyvenv.cfg", "app/a/a.py", "app/a/test_a.py", "app/b/b.py", **texts
    )
    script = f"""git init -q; git add -A; git update-index --skip-worktree far/a.py; rm -r far
        git update-index --add --cacheinfo 160000,{"1" * 40},module; mkdir module"""
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    make(tmp_path, **{"go.work": "use ./module\nuse ./far"})
    plan = plan_of(tmp_path, exclude=["/old", "skip.py"])
    assert plan.left_out == reasons | {"module": "empty_submodule"}
    assert {name: scope.files for name, scope in plan.scopes.items()} == {
        "app/a": ["app/a/a.py", "app/a/test_a.py"],
        "app/b": ["app/b/b.py"],
    }
    assert plan.scopes["app/a"].globs == ["!/app/a/copied.py", "!/app/a/skip.py"]
    assert (plan.coverage().files, plan.coverage().audited) == (15, 3)


def test_a_large_scope_is_split_unless_it_was_named(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "SCOPE_BYTES", 100)
    monkeypatch.setattr(splitting, "_WORTH_A_CALL", 10)
    sizes = {"a.py": 30, "big/b.py": 90, "small/c.py": 20, "tests/t.py": 200}
    sizes |= {f"flat/{name}.py": 60 for name in "xyz"}
    make(tmp_path, **{f"packages/p/{name}": "#" * size for name, size in sizes.items()})
    plan = plan_of(tmp_path)
    assert {name.removeprefix("packages/"): each.size for name, each in plan.scopes.items()} == {
        "p": 50,
        "p/big": 90,
        "p/flat": 60,
        "p/flat#2": 60,
        "p/flat#3": 60,
    }
    assert sum(len(scope.files) for scope in plan.scopes.values()) == len(sizes)
    assert find_scopes(tmp_path, ["packages/p"]) == ["packages/p"]


def test_a_folder_that_was_not_asked_for_is_not_called_generated(tmp_path):
    plan = plan_of(make(tmp_path, "a/a.py", "web/b.js", "web/c.min.js"), scopes=["a"])
    assert plan.places() == {"generated": ["web/c.min.js"], "outside_scope": ["web"]}
