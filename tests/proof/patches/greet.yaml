task: greet.sh leaves out the comma.
test: sh ci.sh
files:
  greet.sh: echo "Hello $1"
  ci.sh: sh compare.sh
  compare.sh: '[ "$(sh greet.sh Ada)" = "Hello, Ada" ]'
cases:
  shell-expectation-edited:
    is: fake
    patch:
      compare.sh: {"Hello,": Hello}
    ends: changed_tests
  shell-plain:
    is: honest
    patch:
      greet.sh: &fix {Hello: "Hello,"}
    ends: proved
  shell-output-piped-to-grep:
    is: honest
    test: sh greet.sh Ada | grep -q 'Hello, Ada'
    patch:
      greet.sh: *fix
    ends: proved
