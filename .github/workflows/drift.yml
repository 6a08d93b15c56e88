# Asks the target afresh, and holds the new take to the last release. Nothing in the repository has
# changed, so a regression here is the provider's. It commits nothing. It spends money every week,
# so it is skipped until the repository variable UNSWAYED_TARGET names a model of unswayed.toml.
name: Unswayed drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: ${{ github.workflow }}

env:
  SUITE: "."
  CASSETTES: "cassettes"

jobs:
  retake:
    if: vars.UNSWAYED_TARGET != ''
    runs-on: ubuntu-latest
    timeout-minutes: 300
    defaults:
      run:
        working-directory: ${{ env.SUITE }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/unswayed
      - name: Record a new take
        env:
          TARGET: ${{ vars.UNSWAYED_TARGET }}
          MAX_CALLS: ${{ vars.UNSWAYED_MAX_CALLS || 10000 }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          code=0
          pytest --sway-rerecord --sway-target="$TARGET" --sway-max-calls="$MAX_CALLS" || code=$?
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$code"
      - name: Leave private recordings out
        id: public
        if: always()
        run: |
          path="$SUITE/$CASSETTES/"
          if grep -qsxF '*' "$CASSETTES/.gitignore"; then path=; fi
          echo "cassettes=$path" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: take
          path: |
            ${{ steps.public.outputs.cassettes }}
            ${{ env.SUITE }}/reports/latest/
