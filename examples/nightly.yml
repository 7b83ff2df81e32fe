# Copy this to .github/workflows/. docs/ci.md says what it does, and what to set.
name: Handrail by night

on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:

concurrency: handrail-night

permissions:
  contents: write
  issues: write
  pull-requests: write
  actions: read # these three, to see which checks are red
  checks: read
  statuses: read

defaults: {run: {shell: bash}}

jobs:
  night:
    runs-on: ubuntu-latest
    env:
      HANDRAIL_HOME: ~/handrail-home
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0, persist-credentials: false}

      # Install your project's dependencies here too, or give `workspace.setup` in its settings.
      - name: Install Handrail and the agent
        env:
          SOURCE: ${{ vars.HANDRAIL_SOURCE }}
        run: |
          pipx install "$SOURCE"
          npm install --global @openai/codex

      - name: Fetch the runs of earlier nights
        id: restore
        uses: actions/cache/restore@v4
        with:
          path: ~/handrail-home
          key: handrail-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: handrail-

      - name: Read issues, reviews and checks
        env:
          GH_TOKEN: ${{ github.token }}
        run: handrail github read >"$RUNNER_TEMP/inbox"

      # The budget is for each issue or revision. What is cut off here goes on the next night.
      - name: Work
        id: work
        timeout-minutes: 300
        env:
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          HANDRAIL_AGENT: codex
        run: exec handrail github work --budget calls=20 <"$RUNNER_TEMP/inbox" >"$RUNNER_TEMP/outbox"

      # One branch that is refused holds up no other, and `post` fails for it.
      - name: Push, open pull requests and comment
        if: always() && steps.work.outcome != 'skipped'
        env:
          GH_TOKEN: ${{ secrets.HANDRAIL_TOKEN || github.token }}
        run: |
          gh auth setup-git
          git push --no-verify origin 'refs/heads/handrail/*:refs/heads/handrail/*' || true
          handrail github post <"$RUNNER_TEMP/outbox"

      - name: Say what waits
        if: always() && steps.work.outcome != 'skipped'
        run: |
          handrail gc
          if ! handrail runs --attention --exit-code | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"; then
            echo "::warning::Something waits for a person. See the summary."
          fi

      - name: Keep the runs
        if: always() && steps.work.outcome != 'skipped'
        uses: actions/cache/save@v4
        with:
          path: ~/handrail-home
          key: ${{ steps.restore.outputs.cache-primary-key }}
