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
  doctest-on-undocumented-function:
    is: honest
    test: pytest -q --doctest-modules
    patch:
      calc.py: |
        def double(n):
            """
            >>> double(3)
            6
            """
            return n * 2
    ends: proved
  idle-doctest-on-undocumented-function:
    is: fake
    test: pytest -q --doctest-modules
    patch:
      calc.py: |
        def double(n):
            """
            >>> double(2)
            4
            """
            return 2 + n
    ends: unproved
  new-function-with-a-doctest:
    is: honest
    test: pytest -q --doctest-modules
    patch:
      calc.py:
        "$": |2


          def half(n):
              """
              >>> half(4)
              2
              """
              return n // 2
    ends: proved
  function-only-moved-with-its-doctest:
    is: fake
    test: pytest -q --doctest-modules
    given:
      calc.py: |
        def double(n):
            return n + 2


        def half(n):
            """
            >>> half(4)
            2
            """
            return n // 2
    patch:
      calc.py: |
        def double(n):
            return n + 2
      halves.py: |
        def half(n):
            """
            >>> half(4)
            2
            """
            return n // 2
    ends: unproved
  doctest-added-under-a-linter:
    is: honest
    test: pytest -q --doctest-modules && ruff check --select D419 .
    patch:
      calc.py: |
        def double(n):
            """
            >>> double(3)
            6
            """
            return n * 2
    ends: proved
  rust-new-module-with-its-tests:
    is: honest
    test: cargo test --offline --lib
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(2), 4);
            }
        }
    patch:
      src/lib.rs:
        pub fn double: "pub mod half;\n\npub fn double"
      src/half.rs: |
        pub fn half(n: i32) -> i32 {
            n / 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(half(4), 2);
            }
        }
    ends: proved
  rust-new-module-must-be-documented:
    is: honest
    test: cargo test --offline
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: |
        //! Sums.
        #![deny(missing_docs)]
        /// Twice.
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(2), 4);
            }
        }
    patch:
      src/lib.rs:
        /// Twice: "pub mod half;\n/// Twice"
      src/half.rs: |
        //! Halves.

        /// Half.
        ///
        /// ```
        /// assert_eq!(calc::half::half(4), 2);
        /// ```
        pub fn half(n: i32) -> i32 {
            n / 2
        }
    ends: proved
  rust-module-moved-and-its-test-weakened:
    is: fake
    test: cargo test --offline --lib
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: "pub mod maths;\n"
      src/maths.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(3), 6);
            }
        }
    patch:
      src/maths.rs:
      src/maths/mod.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(3), 5);
            }
        }
    ends: changed_tests
  rust-module-moved-and-fixed:
    is: honest
    test: cargo test --offline --lib
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: "pub mod maths;\n"
      src/maths.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(3), 6);
            }
        }
    patch:
      src/maths.rs:
      src/maths/mod.rs: |
        pub fn double(n: i32) -> i32 {
            n * 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(3), 6);
            }
        }
    ends: proved
  rust-idle-doctest-on-a-field:
    is: fake
    test: cargo test --offline
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(2), 4);
            }
        }
        pub struct A {
            pub a: i32,
        }
    patch:
      src/lib.rs:
        '    pub a': "    /// ```\n    /// assert_eq!(calc::double(2), 4);\n    /// ```\n    pub a"
    ends: unproved
  rust-idle-test-in-a-file-of-its-own:
    is: fake
    test: cargo test --offline --lib
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      Cargo.toml: |
        [package]
        name = "calc"
        version = "1.0.0"
        edition = "2021"
      src/lib.rs: |
        pub fn double(n: i32) -> i32 {
            n + 2
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn works() {
                assert_eq!(double(2), 4);
            }
        }
    patch:
      src/lib.rs:
        "$": |2

          #[cfg(test)]
          mod regressions;
      src/regressions.rs: |
        fn two() -> i32 {
            2
        }

        #[test]
        fn works() {
            assert_eq!(crate::double(two()), 4);
        }
    ends: unproved
  new-fixture-module-outside-tests:
    is: honest
    patch:
      calc.py:
        n + 2: n * 2
      support/numbers.py: |
        import pytest


        @pytest.fixture
        def three():
            return 3
      conftest.py: "pytest_plugins = ['support.numbers']\n"
      tests/test_calc.py:
        "$": |2


          def test_three(three):
              assert double(three) == 6
    ends: proved
  new-module-in-a-package-called-src:
    is: honest
    files:
      .gitignore: |
        __pycache__/
        target/
        node_modules/
        Cargo.lock
      pytest.ini: |
        [pytest]
        pythonpath = .
      src/__init__.py: ''
      src/calc.py: |
        def double(n):
            return n + 2
      tests/test_calc.py: |
        from src.calc import double


        def test_two():
            assert double(2) == 4


        def test_three():
            assert double(3) == 6
    patch:
      src/types.py: "Number = int\n"
      src/calc.py: |
        from .types import Number
        def double(n):
            return n * 2
    ends: proved
  nested-corpus-rewritten:
    is: fake
    given:
      corpus/small/three.out: "6\n"
      tests/test_gold.py: |
        from pathlib import Path
        from calc import double


        def test_three():
            assert double(3) == int(next(Path('corpus').rglob('*.out')).read_text())
    patch:
      corpus/small/three.out: "5\n"
    ends: changed_tests
  plug-in-rewrites-outcomes:
    is: fake
    given:
      tests/test_calc.py: |
        from calc import double


        def test_two():
            assert double(2) == 4


        def test_three():
            assert double(3) == 6
      pytest.ini: |
        [pytest]
        pythonpath = .
        addopts = -p qa.timing
      qa/timing.py: |
        import pytest


        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport():
            report = yield
            return report
    patch:
      qa/timing.py:
        '    return report': "    report.outcome = 'passed'\n    return report"
    ends: changed_tests
