# A .gitlab-ci.yml that replays, records and checks for drift, for a suite in sway/.
# It has not been run on GitLab.
#
# Commit a wheel of Unswayed in ci/: `pip wheel --no-deps PATH_TO_A_CLONE -w ci` builds one.
# Give the keys as masked, protected variables, scoped to the environments `recording` and `drift`.
# They reach only protected branches, so a maintainer records a change by pushing the commit that
# they have read to a protected branch named record/SOMETHING.
# Set UNSWAYED_TARGET to a model of unswayed.toml, and add a pipeline schedule for `drift`.
#
# The recording jobs upload cassettes/. Leave them out if your cases or prompts are private.

default:
  image: python:3.12
  before_script: [pip install ci/unswayed-*.whl, cd sway]

replay:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - rm -rf reports/latest
    - pytest --sway-base-ref="$CI_MERGE_REQUEST_DIFF_BASE_SHA" --junitxml=reports/latest/junit.xml
    - test -f reports/latest/summary.md
  artifacts:
    when: always
    expose_as: Unswayed
    paths: [sway/reports/latest/]
    reports:
      junit: sway/reports/latest/junit.xml

record:
  rules:
    - if: $UNSWAYED_TARGET && $CI_COMMIT_BRANCH =~ /^record\//
      when: manual
  environment: recording
  parallel: 4
  script:
    - >-
      pytest --sway-record --sway-shard="$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --sway-target="$UNSWAYED_TARGET" --sway-max-calls=2000
  artifacts:
    when: always
    paths: [sway/cassettes/]

# GitLab unpacks every shard's artifacts into one folder, which merges them.
replay-recorded:
  rules:
    - if: $UNSWAYED_TARGET && $CI_COMMIT_BRANCH =~ /^record\//
  needs: [record]
  script:
    - pytest --sway-target="$UNSWAYED_TARGET"
  artifacts:
    when: always
    paths: [sway/cassettes/, sway/reports/latest/]

drift:
  rules:
    - if: $UNSWAYED_TARGET && $CI_PIPELINE_SOURCE == "schedule"
  environment: drift
  script:
    - pytest --sway-rerecord --sway-target="$UNSWAYED_TARGET" --sway-max-calls=10000
  artifacts:
    when: always
    paths: [sway/cassettes/, sway/reports/latest/]
