# Makes the calls that a commit lacks. It runs that commit's code beside your API keys, so read the
# commit first. It needs the secrets that are named below.
name: Unswayed record
run-name: Record ${{ inputs.commit }}

on:
  workflow_dispatch:
    inputs:
      commit:
        description: The full hash of the commit that you have read. A branch could move.
        required: true
      max-calls:
        description: The most calls that each of the four shards may make
        type: number
        default: 2000

permissions:
  contents: read

concurrency: ${{ github.workflow }}

env:
  SUITE: "."
  CASSETTES: "cassettes"
  # A model of unswayed.toml. If the variable is not set, the config's target is recorded.
  TARGET: ${{ vars.UNSWAYED_TARGET }}

jobs:
  record:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    defaults:
      run:
        working-directory: ${{ env.SUITE }}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - name: Require a full hash
        working-directory: .
        env:
          COMMIT: ${{ inputs.commit }}
        run: |
          if [[ ! "$COMMIT" =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::Give all 40 characters of the commit's hash."
            exit 1
          fi
      - uses: actions/checkout@v6
        id: checkout
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      - uses: ./.github/actions/unswayed
      - name: Record one shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          MAX_CALLS: ${{ inputs.max-calls }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          pytest --sway-record --sway-shard="$SHARD" --sway-max-calls="$MAX_CALLS"
          ${TARGET:+--sway-target="$TARGET"}
      # Whatever was paid for is kept, even from a shard that stopped.
      - name: Collect the new cassettes
        if: always() && steps.checkout.outcome == 'success'
        env:
          NUMBER: ${{ matrix.shard }}
        run: |
          if grep -qsxF '*' "$CASSETTES/.gitignore"; then
            echo "::error::These recordings are private, so none is uploaded. Record on your own machine."
            exit 1
          fi
          git ls-files -z --others --exclude='.*' "$CASSETTES" \
            | tar -cf "$RUNNER_TEMP/shard-$NUMBER.tar" --null -T -
      - uses: actions/upload-artifact@v6
        if: always() && steps.checkout.outcome == 'success'
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.tar

  replay:
    needs: record
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        working-directory: ${{ env.SUITE }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      # With no shard, the commit was refused, and its code must not run.
      - name: Require a shard
        working-directory: .
        run: ls "$RUNNER_TEMP"/shards/*.tar
      - uses: actions/checkout@v6
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      - name: Merge the shards
        run: |
          for shard in "$RUNNER_TEMP"/shards/*.tar; do
            tar -xf "$shard" --skip-old-files
          done
      - uses: actions/upload-artifact@v6
        with:
          name: cassettes
          path: ${{ env.SUITE }}/${{ env.CASSETTES }}/
      - uses: ./.github/actions/unswayed
      - name: Replay once
        run: |
          code=0
          pytest ${TARGET:+--sway-target="$TARGET"} || code=$?
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$code"
