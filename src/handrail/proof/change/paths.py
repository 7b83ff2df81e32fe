"""What a file's path says about its part in the tests. Globs have .gitignore syntax."""

import posixpath

from handrail.records.globs import matches

# A test, or what only tests use, wherever it is.
_TESTS = """
    test.* tests.* test[_-]* *[._-]test.* *[._-]tests.* *[._-]spec.* *.test-d.* *.cy.*
    *[a-z0-9]Test.* *[a-z0-9]Tests.* *[a-z0-9]IT.java *[a-z0-9]Spec.* Test[A-Z]*.java
    testutil* testhelper* testUtil* testHelper* spec_helper.* *.bats *.feature
    *.snap *.ambr *.golden *.expected *.approved.* __snapshots__/ __tests__/ __fixtures__/
    testdata/ test_data/ test-data/
"""
# These hold tests as a rule, but some projects keep source in one.
_TEST_FOLDERS = """
    [Tt]est/ [Tt]ests/ *[._-][Tt]ests/ *[a-z]Test/ testing/ spec/ specs/ e2e/ cypress/
    fixtures/ golden/ goldens/ snapshots/ expected/ cassettes/ mocks/
"""
# These decide which tests or checks run and how, or could stand in for the runner.
_SETTINGS = """
    conftest.py *pytest.ini *pytest.toml tox.ini tox.toml noxfile.py .coveragerc setup.cfg
    sitecustomize.py usercustomize.py *.pth *.dist-info/ /pytest.py /pytest/ /unittest.py
    /unittest/ /doctest.py ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig.json .flake8
    *pylintrc .npmrc jest.config.* jest.setup.* setupTests.* __mocks__/ vite.config.* vitest.*
    playwright.config.* karma.conf.* .mocharc* .nycrc* .c8rc* .taprc ava.config.* tsconfig*.json
    jsconfig.json .eslintrc* .eslintignore eslint.config.* biome.json* .prettierignore .rspec
    .rubocop.yml phpunit.xml* .cargo/ *clippy.toml nextest.toml go.work .golangci.* pom.xml .mvn/
    build.gradle* settings.gradle* gradlew mvnw [Mm]akefile GNUmakefile *.mk [Jj]ustfile Rakefile
    Taskfile.y*ml run[_-]tests* runtests* .pre-commit-config.yaml .shellcheckrc /.handrail/
    .gitignore .ignore .env.test*
"""
# These serve a project's developers, and are seldom what it delivers.
_TOOLS = "/scripts/ /tools/ /hack/ /bench*/ /doc/ /docs/ /examples/"
_CODE = """
    .py .pyi .js .jsx .cjs .mjs .ts .tsx .cts .mts .vue .svelte .go .rs .java .kt .scala .rb .php
    .c .h .cc .cpp .hpp .cs .swift .sh .bash .pl .lua .ex .exs .dart
"""


def is_test(path: str) -> bool:
    return matches(tuple(_TESTS.split()), path)


def test_folder(path: str) -> str | None:
    """The outermost folder above it that is named as for tests."""
    parts = path.split("/")
    for depth, name in enumerate(parts[:-1], start=1):
        if matches(tuple(_TEST_FOLDERS.split()), f"{name}/file"):
            return "/".join(parts[:depth])
    return None


def is_setting(path: str) -> bool:
    return matches(tuple(_SETTINGS.split()), path)


def is_a_tool(path: str) -> bool:
    return matches(tuple(_TOOLS.split()), path)


def is_code(path: str) -> bool:
    return posixpath.splitext(path)[1] in _CODE.split()


def looks_like_a_test(path: str) -> bool:
    return is_test(path) or test_folder(path) is not None
