name: watch

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

concurrency: watch

permissions: {}

jobs:
  # It runs freshly released code, so it holds no token that can write.
  watch:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    env:
      JAXREPRO_MACHINE: github-ubuntu-24.04
      JAXREPRO_CACHE_LIMIT: 10G
    outputs:
      built: ${{ steps.keep.outcome }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Run what is new
        shell: bash
        run: |
          echo '```' >> "$GITHUB_STEP_SUMMARY"
          make watch | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Add the runs to the history
        if: ${{ !cancelled() }}
        run: make keep
      - name: Time the workloads beside the reference release
        if: ${{ !cancelled() }}
        run: make history ARGS='--stage sweep --stage steps'
      - name: Build the pages
        if: ${{ !cancelled() }}
        run: make index pages
      - uses: actions/upload-pages-artifact@v3
        if: ${{ !cancelled() }}
        with:
          path: site
      - id: keep
        uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            results/history
            docs/corpus.md
            docs/steps.md
            docs/history.svg
            harness/jaxrepro/releases/releases.json

  # A release counts as new until its runs are committed.
  commit:
    needs: watch
    if: ${{ !cancelled() && needs.watch.outputs.built == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: results
          path: ${{ runner.temp }}/found
      - run: |
          for path in results/history docs/{corpus.md,steps.md,history.svg} harness/jaxrepro/releases/releases.json; do
            cp -rT "$RUNNER_TEMP/found/$path" "$path"
            git add "$path"
          done
          git diff --cached --quiet && exit 0
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git commit -m 'Store the runs of new jax releases'
          git pull --rebase
          git push

  publish:
    needs: watch
    if: ${{ !cancelled() && needs.watch.outputs.built == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
