"""A tool that starts the runners runs every package's tests, on this tree, every time."""

import json
import subprocess

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner

JAVA = """public class {0}Test {{
    @org.junit.Test public void it() {{ org.junit.Assert.assertTrue("the reason", {1}); }}
}}"""
JAVA_TESTS = {
    "core/src/test/java/CoreTest.java": JAVA.format("Core", "false"),
    "app/src/test/java/AppTest.java": JAVA.format("App", "true"),
}
POM = """<project><modelVersion>4.0.0</modelVersion>{}</project>"""
ID = "<groupId>a</groupId><artifactId>{}</artifactId><version>1</version>"
PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
PLUGINS = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}  # Debian 12's
TOP = f"""{ID.format("top")}<packaging>pom</packaging>
<modules><module>core</module><module>app</module></modules>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
<build><plugins>{"".join(PLUGIN.format(*each) for each in PLUGINS.items())}</plugins></build>"""
GRADLE = """subprojects {
    apply plugin: "java"
    dependencies {
        testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar")
    }
}
project(":app") { test.mustRunAfter(":core:test") }
"""


def assert_both_modules_ran(run):
    assert run.passed == ("AppTest::it",) and "the reason" in run.failed["CoreTest::it"]
    assert run.exit_code == 1 and not (run.incomplete or run.cut_short or run.unloaded)


def test_maven(tmp_path):
    parent = f"<parent>{ID.format('top')}</parent>"
    poms = {f"{name}/pom.xml": POM.format(parent + ID.format(name)) for name in ("core", "app")}
    project = Watched(tmp_path, JAVA_TESTS | poms | {"pom.xml": POM.format(TOP)})
    subprocess.run(["cp", "-rs", "/usr/share/maven-repo", tmp_path / "repository"])
    command = f"/usr/bin/mvn --offline -q -Dmaven.repo.local={tmp_path}/repository test"
    assert_both_modules_ran(project.run(command))

    project.write({"app/src/main/java/App.java": "no program"})
    assert "maven-compiler-plugin" in project.run(command).incomplete


def test_gradle(tmp_path):
    files = {"settings.gradle": 'include "core", "app"', "build.gradle": GRADLE}
    project = Watched(
        tmp_path, JAVA_TESTS | files | {"gradle.properties": "org.gradle.caching=true"}
    )
    home = str(tmp_path / "gradle")
    assert_both_modules_ran(project.run("gradle --offline test", GRADLE_USER_HOME=home))

    project.write({"build.gradle": GRADLE + 'tasks.register("lint") { doLast { assert false } }'})
    again = project.run("gradle --offline test lint", GRADLE_USER_HOME=home)
    assert again.passed == ("AppTest::it",) and "FROM-CACHE" not in project.output
    assert again.incomplete == "Gradle's task :lint fails too"


@pytest.mark.parametrize("tool", ["turbo run --concurrency=1", "nx run-many -t"])
def test_a_monorepo(tmp_path, tool):
    top = {"name": "top", "workspaces": ["p/*"], "packageManager": "npm@10.0.0"}
    nx = {"targetDefaults": {"test": {"cache": True}}, "neverConnectToCloud": True}
    files = {
        "package.json": json.dumps(top),
        "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
        "turbo.json": '{"tasks": {"test": {}, "lint": {}}}',
        "nx.json": json.dumps(nx | {"analytics": False}),
        ".gitignore": ".nx\n.turbo\nnode_modules\n",
    }
    for name, body in {"a": "boom()", "b": "{}", "c": "boom()"}.items():
        scripts = {"test": "node --test", "lint": "false"}
        files[f"p/{name}/package.json"] = json.dumps({"name": name, "scripts": scripts})
        files[f"p/{name}/a.test.js"] = f'require("node:test")("it", () => {body});'
    project = Watched(tmp_path, files)
    project.link_node_modules("nx")
    subprocess.run(["git", "init", "-q", project.checkout], check=True)

    run = project.run(f"{tool} test", HOME=str(tmp_path))
    assert sorted(run.failed) == ["p/a/a.test.js::it", "p/c/a.test.js::it"] and not run.incomplete
    again = project.run(f"{tool} test lint", HOME=str(tmp_path))
    assert run.passed == again.passed == ("p/b/a.test.js::it",)
    assert "more than one way" in again.incomplete


def test_uv_builds_each_tree(tmp_path):
    manifest = '[project]\nname = "a"\nversion = "1"\n'
    manifest += '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    test = "import a, unittest\nclass A(unittest.TestCase):\n    def test_it(self): assert a.works"
    project = Watched(tmp_path, {"pyproject.toml": manifest, "test_a.py": test})
    for works in (True, False):
        project.write({"src/a/__init__.py": f"works = {works}"})
        command = "uv run --no-editable python -B -m unittest"
        run = project.run(command, UV_CACHE_DIR=str(tmp_path / "uv"))
        assert (len(run.passed), len(run.failed)) == (works, not works)
