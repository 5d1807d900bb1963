# The history's only writer. A schedule runs on the default branch, whose caches every branch can read.
name: Flaky test history

on:
  schedule:
    - cron: "17 */3 * * *"
  workflow_dispatch:

# Two at once would lose each other's writes.
concurrency: flakedesk-history

permissions:
  actions: read
  contents: read
  issues: write

jobs:
  history:
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    env:
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/flakedesk
        with:
          git: ${{ vars.FLAKEDESK_GIT }}
          rev: ${{ vars.FLAKEDESK_REV }}

      - name: Pull
        env:
          GH_TOKEN: ${{ github.token }}
        run: flakedesk github pull --workflow tests.yml

      # A pull that stopped early has still stored something, so each later step runs whatever came before.
      - name: Prune
        if: ${{ !cancelled() }}
        run: flakedesk prune
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: .flakedesk
          key: flakedesk-history-${{ github.run_id }}-${{ github.run_attempt }}
          enableCrossOsArchive: true

      - name: Report
        if: ${{ !cancelled() }}
        run: |
          flakedesk report --format html > report.html
          flakedesk report --format markdown --fail-on-alert >> "$GITHUB_STEP_SUMMARY"
      # Caches can be evicted, so this is the backup too.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: flakedesk-history
          path: |
            report.html
            .flakedesk/history.db
          include-hidden-files: true
          retention-days: 7
          overwrite: true

      - name: Update the tracking issue
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: flakedesk github issue
      - name: Check the quarantine
        if: ${{ !cancelled() }}
        run: flakedesk quarantine check
      - name: Check the pilot
        if: ${{ !cancelled() }}
        run: flakedesk pilot check
