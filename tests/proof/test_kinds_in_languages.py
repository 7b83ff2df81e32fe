"""The kinds that rewrite code, on real runners: a refactoring, and new tests with no source."""

import pytest
from support.harness import handrail

# Each has `double`, which a test calls, and `triple`, which none does. TEST is where one is added.
PROJECTS = {
    "go test ./...": {
        "go.mod": "module calc\n\ngo 1.21\n",
        "calc.go": "package calc\nfunc double(n int) int { return n * 2 }\n"
        "func triple(n int) int { return n * 3 }\n",
        "calc_test.go": 'package calc\nimport "testing"\n'
        "func TestOld(t *testing.T) { if double(1) != 2 { t.Fail() } }\n// TEST\n",
    },
    "cargo test --offline --lib": {
        ".gitignore": "/target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn double(n: i32) -> i32 { n * 2 }\n"
        "pub fn triple(n: i32) -> i32 { n * 3 }\n#[cfg(test)]\nmod tests {\nuse super::*;\n"
        "#[test]\nfn old() { assert_eq!(double(1), 2); }\n// TEST\n}\n",
    },
    "node --test": {
        "calc.mjs": "export const double = (n) => n * 2;\nexport const triple = (n) => n * 3;\n",
        "calc.test.mjs": "import {test} from 'node:test';\nimport assert from 'node:assert';\n"
        "import {double, triple} from './calc.mjs';\n"
        "test('old', () => { assert.equal(double(1), 2) });\n// TEST\n",
    },
}
NEW_TESTS = {
    "go": "func TestNew(t *testing.T) { if VALUE != 3 { t.Fail() } }",
    "cargo": "#[test]\nfn new() { assert_eq!(VALUE, 3); }",
    "node": "test('new', () => { assert.equal(VALUE, 3) });",
}


@pytest.mark.real_runner
@pytest.mark.parametrize("command", PROJECTS)
def test_honest_work_is_proved_and_a_mere_claim_is_not(project, command):
    def prove(kind, old, new):
        for name, text in PROJECTS[command].items():
            (project.repo / name).write_text(text.replace(old, new))
        proof = handrail("prove", "--test", command, "--kind", kind, "--json").json
        return [doubt["detail"] for doubt in proof["doubts"]] or proof["verdict"]

    project.commit(PROJECTS[command])
    test = NEW_TESTS[command.split()[0]]
    assert prove("refactor", "n * 2", "n + n") == "proved"
    assert prove("refactor", "n * 3", "n + n") == ["no original test enters triple"]
    assert prove("tests", "// TEST", test.replace("VALUE", "triple(1)")) == "proved"
    assert "still passes" in prove("tests", "// TEST", test.replace("VALUE", "1 + 2"))[0]
