# Posts the gate's summary on the pull request, once the repository variable UNSWAYED_COMMENT is
# `true`. The gate cannot, since a fork's token only reads. This runs from the default branch and
# can write, so it must never check out or run anything from the pull request.
name: Unswayed comment

on:
  workflow_run:
    workflows: ['Unswayed gate']
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

jobs:
  comment:
    if: >-
      vars.UNSWAYED_COMMENT == 'true' && github.event.workflow_run.event == 'pull_request'
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: report
          path: ${{ runner.temp }}/report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Post the summary
        env:
          BRANCH: ${{ github.event.workflow_run.head_branch }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          export MARK="<!-- $GITHUB_WORKFLOW -->"
          { echo "$MARK"; cat "$RUNNER_TEMP/report/summary.md"; } > "$RUNNER_TEMP/comment.md"
          # The event names no pull request from a fork, and the report could name any.
          numbers=$(gh pr list --head "$BRANCH" --json number,headRefOid \
            --jq '.[] | select(.headRefOid == env.COMMIT) | .number')
          for number in $numbers; do
            method=POST place="repos/$GH_REPO/issues/$number/comments"
            earlier=$(gh api "$place" --paginate --jq '.[]
              | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
            if [ -n "$earlier" ]; then
              method=PATCH place="repos/$GH_REPO/issues/comments/${earlier##*$'\n'}"
            fi
            gh api "$place" --method "$method" --field "body=@$RUNNER_TEMP/comment.md" --silent
          done
