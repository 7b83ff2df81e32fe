import pytest
from support.harness import handrail

from handrail.contract.building.git_view import blind_git_call, wants_staged

STAGED = [
    "git diff --name-only HEAD | xargs -r -n1 sh -n",
    "ruff check --quiet $(git diff --name-only HEAD -- '*.py')",
    "git --no-pager diff --cached --check",
    "git diff --staged --name-only",
    "git -C web diff-index --name-only \\\n  HEAD",
    "git diff --diff-filter ACM --name-only HEAD",
    "uv run pre-commit run",
    "uvx pre-commit",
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


BLIND = [
    "git diff --name-only | xargs -r ruff check",
    "cd web && eslint $(git diff --name-only 2>/dev/null -- '*.js')",
    "git diff --check",
    "git diff --exit-code HEAD -- tests",
    'test -z "$(git status --porcelain tests)"',
    "git ls-files -m | xargs -r shellcheck",
]
SEEING = [
    "make generate && git diff --exit-code",
    "git diff --name-only $(git merge-base main HEAD)",
    "git diff --name-only `git merge-base main HEAD`",
    "git diff --no-index want got",
    "git diff --check {{ inputs.base }}",
]


@pytest.mark.parametrize("command", BLIND + SEEING + STAGED + COMMITTED)
def test_a_call_of_git_that_can_find_no_change_is_noticed(command):
    assert bool(blind_git_call(command, staged=wants_staged(command))) == (command in BLIND)


def test_check_warns_of_such_a_gate(project):
    contract = "steps:\n  edit: {run: touch a, done: [run: git diff --check]}"
    assert "`git diff --check` finds no change" in str(
        handrail("check", project.contract(contract))
    )
