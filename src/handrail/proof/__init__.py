"""What the `tests` gate knows: how to read a test run and a change, and what they prove.

A change has a test side (tests, helpers, data and runner settings) and a source side. Crossing
the old and the new version of each gives four trees:

                     old source      new source
    original tests   checkpoint      originals
    new tests        new_tests       candidate

Along a row only the source differs, so a test that goes from failing to passing there is proof.
Down a column only the tests differ, so a test that does the same there was merely edited.

Start at `prove`, which lists the `stages` in order. They share a `trial`, and run the tests in the
`lab`. `runners` reads a run, `change` builds the trees, and `verdict` compares the runs.
The controls read `changed_code`, and rewrite it through `languages`.
"""
