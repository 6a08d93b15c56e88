# Makes the calls that a commit lacks. It runs that commit's code beside your API keys, so read the
# commit first. Setup, and what to look for: docs/guides/ci.md.
name: Record
run-name: Record ${{ inputs.commit }}

on:
  workflow_dispatch:
    inputs:
      commit:
        description: The full hash of the commit that you have read. A branch could move.
        required: true
      max-calls:
        description: The most calls that each shard may make
        type: number
        default: 2000

permissions:
  contents: read

concurrency: record

jobs:
  record:
    if: vars.UNSWAYED_TARGET != ''
    runs-on: ubuntu-latest
    timeout-minutes: 180
    # It holds the keys, and waits for one of its required reviewers.
    environment: recording
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - name: Require a full hash
        env:
          COMMIT: ${{ inputs.commit }}
        run: |
          if [[ ! "$COMMIT" =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::Give all 40 characters of the commit's hash."
            exit 1
          fi
      - uses: actions/checkout@v6
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make install
      - name: Record one shard
        env:
          TARGET: ${{ vars.UNSWAYED_TARGET }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          MAX_CALLS: ${{ inputs.max-calls }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: >-
          .venv/bin/pytest --sway-record --sway-shard="$SHARD"
          --sway-target="$TARGET" --sway-max-calls="$MAX_CALLS"
      # Whatever was paid for is kept, even from a shard that stopped.
      - name: Pack the new cassettes
        if: always()
        run: git ls-files -z --others cassettes | tar -cf "shard-${{ matrix.shard }}.tar" --null -T -
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.tar

  replay:
    needs: record
    if: ${{ !cancelled() && needs.record.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      # With no shard, the recording was not approved, and the commit's code must not run.
      - run: ls "$RUNNER_TEMP"/shards/*.tar
      - uses: actions/checkout@v6
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      # Every shard records the judge's check sets. The first copy of a cassette stands.
      - name: Merge the shards
        run: |
          for shard in "$RUNNER_TEMP"/shards/*.tar; do
            tar -xf "$shard" --skip-old-files
          done
      - uses: actions/upload-artifact@v6
        with:
          name: cassettes
          path: cassettes/
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make install
      - name: Replay once
        env:
          TARGET: ${{ vars.UNSWAYED_TARGET }}
        run: .venv/bin/pytest --sway-target="$TARGET"
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('reports/latest/summary.md') != '' }}
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
