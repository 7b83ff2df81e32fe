import pytest

from handrail.contract.building.git_view import wants_staged

STAGED = [
    "git diff --name-only HEAD | xargs -r -n1 sh -n",
    "ruff check --quiet $(git diff --name-only HEAD -- '*.py')",
    "git --no-pager diff --cached --check",
    "git diff --staged --name-only",
    "git -C web diff-index --name-only \\\n  HEAD",
    "uv run pre-commit run",
    "npx lint-staged --quiet",
    "npx jest --ci -o",
    "npm test -- --onlyChanged",
    "npx vitest run --changed",
]
COMMITTED = [
    "pytest -q -o addopts=",
    "git diff --name-only main",
    "git diff --name-only main...HEAD",
    'git diff --name-only "$HANDRAIL_BASE" HEAD',
    "git diff HEAD~1",
    "git ls-files --cached | xargs wc -l",
    "pre-commit run --all-files",
    "pre-commit run --from-ref $HANDRAIL_BASE --to-ref HEAD",
    "npx vitest run --changed origin/main",
    "make generate && git diff --exit-code HEAD",
    "make generate; git diff HEAD --quiet",
    'pre-commit run && test -z "$(git status --porcelain)"',
    'make generate && [ -z "$(git diff HEAD)" ]',
]


@pytest.mark.parametrize("command", STAGED + COMMITTED)
def test_only_a_command_that_looks_for_uncommitted_work_gets_it_staged(command):
    assert wants_staged(command) == (command in STAGED)
