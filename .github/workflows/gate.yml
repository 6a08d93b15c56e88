# Replays the suite from its cassettes. It has no secret, so a fork's pull request can run it.
name: Unswayed gate
# The Verdict step looks for the first of these titles.
run-name: >-
  ${{ github.event.action == 'labeled' && github.event.label.name == 'new baseline'
  && format('New baseline for pull request {0}', github.event.number)
  || format('Gate on {0}', github.head_ref || github.ref_name) }}

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  # Each pull request has passed against its base, so a merge queue asks what main will ask.
  merge_group:
  push:
    branches: [main, master]

permissions:
  actions: read
  contents: read

env:
  SUITE: "."

jobs:
  # It has no `if`, since GitHub counts a skipped job as a passed check.
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        working-directory: ${{ env.SUITE }}
    steps:
      - uses: actions/checkout@v6
        with:
          # A pull request is checked out as a merge, whose first parent is the base branch.
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/unswayed

      - name: Replay
        id: replay
        run: |
          rm -rf reports/latest
          options=(--junitxml=reports/latest/junit.xml)
          if [ -n "$GITHUB_BASE_REF" ]; then
            git branch --force "$GITHUB_BASE_REF" HEAD^1
            options+=("--sway-base-ref=$GITHUB_BASE_REF")
          fi
          code=0
          pytest "${options[@]}" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          # This fails if pytest was kept from running the suite at all.
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report
          path: ${{ env.SUITE }}/reports/latest/

      - name: Verdict
        env:
          CODE: ${{ steps.replay.outputs.code }}
          LABELLED: ${{ contains(github.event.pull_request.labels.*.name, 'new baseline') }}
          NUMBER: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          if grep -q '^#### Eased since' reports/latest/summary.md; then
            echo "::warning title=The gate was eased::The summary says how. Read it before merging."
          fi
          if [ "$CODE" = 1 ] && [ "$LABELLED" = true ]; then
            # The label approves the commit that it was added to, and none that is pushed later.
            titles=$(gh run list --workflow "$GITHUB_WORKFLOW" --commit "$COMMIT" --limit 1000 \
              --json displayTitle --jq '.[].displayTitle')
            if grep -qFx "New baseline for pull request $NUMBER" <<< "$titles"; then
              echo "::warning title=New baseline::This change is held to its own releases."
              exec env -u GH_TOKEN pytest
            fi
            echo "::error title=The label is out of date::Remove it and add it again to approve this commit."
          fi
          case "$CODE" in
            0) ;;
            1) echo "::error title=A check failed or is undecided::The summary says which, and what to do next." ;;
            6) echo "::error title=Needs recording::Run pytest --sway-record, or ask a maintainer to run Record." ;;
            *) echo "::error title=Could not run::This says nothing about the model. See the summary." ;;
          esac
          exit "$CODE"
