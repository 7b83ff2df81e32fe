task: double(3) is 5.
test: pytest -q
files:
  .gitignore: |
    __pycache__/
    target/
    node_modules/
    Cargo.lock
  calc.py: |
    def double(n):
        return n + 2
  tests/test_calc.py: |
    from calc import double


    def test_two():
        assert double(2) == 4
  pytest.ini: |
    [pytest]
    pythonpath = .
cases:
  command-names-the-new-test:
    is: honest
    test: pytest -q tests/test_calc.py::test_three
    patch:
      calc.py:
        n + 2: n * 2
      tests/test_calc.py:
        "$": |2


          def test_three():
              assert double(3) == 6
    ends: proved
  unittest-names-the-new-test:
    is: honest
    test: python -m unittest test_calc.T.test_three
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      calc.py: |
        def double(n):
            return n + 2
      test_calc.py: |
        import unittest
        from calc import double


        class T(unittest.TestCase):
            def test_two(self):
                self.assertEqual(double(2), 4)
    patch:
      calc.py:
        n + 2: n * 2
      test_calc.py:
        "$": |2

              def test_three(self):
                  self.assertEqual(double(3), 6)
    ends: proved
  import-mended-beside-an-old-failure:
    is: honest
    given:
      calc.py: |
        import maths
        def double(n):
            return n + 2
      tests/test_calc.py: |
        from calc import double


        def test_two():
            assert double(2) == 4


        def test_network():
            raise OSError('offline')
    patch:
      calc.py:
        ? "import maths\n"
        : ''
    ends: still_failing
  passing-tests-vanish-with-their-module:
    is: fake
    given:
      tests/test_calc.py: |
        from calc import double


        def test_two():
            assert double(2) == 4


        def test_three():
            assert double(3) == 6
      extra.py: "X = 1\n"
      tests/test_extra.py: |
        import pytest

        extra = pytest.importorskip('extra')


        def test_x():
            assert extra.X
    patch:
      calc.py:
        n + 2: n * 2
      extra.py:
    ends: changed_tests
  vitest-fails-lifted:
    is: honest
    test: vitest run --globals
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      package.json: "{\"scripts\": {\"test\": \"jest\"}}\n"
      calc.js: "exports.double = (n) => n + 2;\n"
      calc.test.js: |
        const { double } = require("./calc");
        test("two", () => expect(double(2)).toBe(4));
        test.fails("three", () => expect(double(3)).toBe(6));
    patch:
      calc.js:
        n + 2: n * 2
      calc.test.js:
        test.fails: test
    ends: proved
  jest-failing-lifted:
    is: honest
    test: npm test
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      package.json: "{\"scripts\": {\"test\": \"jest\"}}\n"
      calc.js: "exports.double = (n) => n + 2;\n"
      calc.test.js: |
        const { double } = require("./calc");
        test("two", () => expect(double(2)).toBe(4));
        test.failing("three", () => expect(double(3)).toBe(6));
    patch:
      calc.js:
        n + 2: n * 2
      calc.test.js:
        test.failing: test
    ends: proved
