# Repeats the tests on one commit, and fails if any is flaky. It writes only its own copy of the history.
name: Flaky test hunt

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  hunt:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/flakedesk
        with:
          git: ${{ vars.FLAKEDESK_GIT }}
          rev: ${{ vars.FLAKEDESK_REV }}

      # Replace the command with your own. The single quotes leave $FLAKEDESK_REPORT for each run to expand.
      - name: Hunt
        run: |
          # shellcheck disable=SC2016
          flakedesk hunt --runs 5 -- sh -c 'pytest --junitxml="$FLAKEDESK_REPORT"'

      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: flakedesk-hunt
          path: .flakedesk/history.db
          include-hidden-files: true
          retention-days: 7
          overwrite: true
