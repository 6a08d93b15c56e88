# Asks the target afresh, and holds the new take to the last release. Nothing in the repository has
# changed, so a regression here is the provider's. It commits nothing. Setup: docs/guides/ci.md.
name: Drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: drift

jobs:
  retake:
    if: vars.UNSWAYED_TARGET != ''
    runs-on: ubuntu-latest
    timeout-minutes: 300
    # It holds the keys and needs no reviewer, so open it to the default branch alone.
    environment: drift
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make install
      - name: Record a new take
        env:
          TARGET: ${{ vars.UNSWAYED_TARGET }}
          MAX_CALLS: ${{ vars.UNSWAYED_MAX_CALLS || 10000 }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: .venv/bin/pytest --sway-rerecord --sway-target="$TARGET" --sway-max-calls="$MAX_CALLS"
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('reports/latest/summary.md') != '' }}
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: take
          path: |
            cassettes/
            reports/latest/
