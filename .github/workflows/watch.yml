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
    # A job that times out is cancelled and keeps nothing, so the long steps end sooner.
    timeout-minutes: 240
    permissions:
      contents: read
    env:
      JAXREPRO_MACHINE: github-ubuntu-24.04
      JAXREPRO_CACHE_LIMIT: 10G
    outputs:
      results: ${{ steps.keep.outcome }}
      pages: ${{ steps.pages.outcome }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Run what is new
        timeout-minutes: 100
        shell: bash
        run: |
          echo '```' >> "$GITHUB_STEP_SUMMARY"
          make watch | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Finish the corpus on the newest release, if a run was cut short
        if: ${{ !cancelled() }}
        timeout-minutes: 30
        run: make run-all JAX=latest ARGS=--resume
      - name: Add the runs to the history
        if: ${{ !cancelled() }}
        run: make keep
      - name: Measure which versions of libraries fit
        if: ${{ !cancelled() }}
        timeout-minutes: 30
        run: make fits
      - name: Time the workloads beside the reference release
        if: ${{ !cancelled() }}
        timeout-minutes: 40
        run: make history ARGS='--stage sweep --stage steps'
      - name: Build the pages
        id: build
        if: ${{ !cancelled() }}
        timeout-minutes: 15
        run: make index pages
      - id: pages
        uses: actions/upload-pages-artifact@v3
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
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
            harness/jaxrepro/envs/releases/releases.json

  # A release counts as new until its runs are committed.
  commit:
    needs: watch
    if: ${{ !cancelled() && needs.watch.outputs.results == 'success' }}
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
          for path in results/history docs/{corpus.md,steps.md,history.svg} harness/jaxrepro/envs/releases/releases.json; do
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
    if: ${{ !cancelled() && needs.watch.outputs.pages == 'success' }}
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
