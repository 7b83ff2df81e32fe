# handrail test examples/bugfix.yaml
# The gates are scripted so that this needs no pytest. Without `gates` and `tests` they really run.
inputs: {bug: A price of 0 is shown as blank}
files:
  pytest.ini: "[pytest]\npythonpath = src\n"
  src/price.py: |
    def show(price):
        return str(price or "")

scenarios:
  the test comes first, and the fix leaves it alone:
    tests: {failed: [test_zero]}
    script:
      reproduce:
        - write: {tests/test_zero.py: "def test_nothing(): pass"}
          answer: &named {test_file: tests/test_zero.py}
          gates: {the new test fails: {exit: 0}}
          expect: {error: gate="the new test fails"}
        - write:
            tests/test_zero.py: |
              from price import show

              def test_zero():
                  assert show(0) == "0"
          answer: *named
          gates: {the new test fails: {exit: 1}}
      fix:
        - write: {tests/test_zero.py: null}
          expect: {error: role_violation agent=fixer}
        - write: {src/price.py: "import pytest\npytest.skip(allow_module_level=True)\n"}
          gates: {the tests prove it: {tests: {skipped: [test_zero]}}}
          expect: {error: gate="the tests prove it"}
        - patch: |
            --- a/src/price.py
            +++ b/src/price.py
            @@ -1,2 +1,2 @@
             def show(price):
            -    return str(price or "")
            +    return str(price)
          gates: {the tests prove it: {tests: {passed: [test_zero]}}}
    expect:
      status: succeeded
      changed: [src/price.py, tests/test_zero.py]
      outputs: *named
      proof: {verdict: proved, fixed: ["tests::test_zero"]}

  with no new test there is no fix:
    script:
      reproduce: [answer: *named, answer: *named]
    expect: {status: failed, error: gate_failed, steps: {fix: pending}}
