name: Handrail
description: Check that a pull request's tests prove its change. It needs no model and no token.

inputs:
  test:
    description: The command that runs the tests. The default is `test` in the base's settings.
    default: ""
  flags:
    description: More flags for `handrail prove`, one on each line, as --timeout=1h.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with: {python-version: "3.13", update-environment: false}

    # -I keeps the pull request's files off Python's path.
    - name: Install Handrail
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ "$(realpath "$GITHUB_ACTION_PATH")/" == "$(realpath "$GITHUB_WORKSPACE")/"* ]]; then
          echo "::error::This copy of Handrail is the pull request's own. Use OWNER/handrail@COMMIT."
          exit 2
        fi
        "$PYTHON" -I -m venv "$RUNNER_TEMP/handrail-venv"
        "$RUNNER_TEMP/handrail-venv/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - name: Prove
      shell: bash
      env:
        TEST: ${{ inputs.test }}
        FLAGS: ${{ inputs.flags }}
      run: |
        set -- ${TEST:+"--test=$TEST"}
        while read -r flag; do set -- "$@" ${flag:+"$flag"}; done <<<"$FLAGS"
        "$RUNNER_TEMP/handrail-venv/bin/python" -I -m handrail prove --github "$@"
