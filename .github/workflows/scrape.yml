# Scrapes the library list and uploads `scrape-artifacts`. docs/workflow.md is the manual.
name: Scrape

on:
  schedule:
    - cron: "0 0 1 */3 *"
  workflow_dispatch:
    inputs:
      library:
        description: Python name of one library to scrape (empty for every library)
        type: string
        required: false
      run_id:
        description: ID of the run to continue from (empty for the latest scrape)
        type: string
        required: false
      samples:
        description: Make samples too
        type: boolean
        required: false
      check:
        description: Backends to check the calls under, `default`, and `audit` for an audit (empty for no check)
        type: string
        required: false

permissions: {}

# Each run continues from the one before it.
concurrency:
  group: scrape
  cancel-in-progress: false

env:
  PYTHON_VERSION: "3.12"
  # A scheduled run has no inputs, and takes these from the repository's variables.
  EVERYCALL_SAMPLES: ${{ inputs.samples || vars.EVERYCALL_SAMPLES }}
  EVERYCALL_CHECK: ${{ inputs.check || vars.EVERYCALL_CHECK }}

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      actions: read # to download an earlier run's artifact
    outputs:
      libraries: ${{ steps.plan.outputs.libraries }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Restore the earlier results and divide the work
        id: plan
        env:
          LIBRARY: ${{ inputs.library }}
          RUN_ID: ${{ inputs.run_id }}
          GH_TOKEN: ${{ github.token }}
        run: >-
          exec lib_scraping/scrape/scrape.sh plan --library="$LIBRARY" --run-id="$RUN_ID"
          --file lib_scraping/requirements/libraries_requirements.txt
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: plan
          path: work/plan
          retention-days: 7
          overwrite: true

  freeze:
    name: Freeze ${{ matrix.library }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        library: ${{ fromJSON(needs.plan.outputs.libraries) }}
    env:
      LIBRARY: ${{ matrix.library }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: work/plan
      - name: Resolve the latest versions
        run: exec lib_scraping/scrape/scrape.sh freeze "$LIBRARY"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always()
        with:
          name: freeze-${{ matrix.library }}
          path: work/freeze-${{ matrix.library }}
          retention-days: 7
          overwrite: true

  scrape:
    name: Scrape ${{ matrix.library }} (${{ matrix.shard }})
    needs: [plan, freeze]
    # A library that could not be frozen must not hold up the others.
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.shards) }}
    env:
      LIBRARY: ${{ matrix.library }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: work/plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: freeze-${{ matrix.library }}
          path: work/freeze-${{ matrix.library }}
      - name: Install the frozen versions
        timeout-minutes: 30
        run: exec lib_scraping/scrape/scrape.sh install "$LIBRARY" "$SHARD"
      - name: Scrape for up to five hours
        timeout-minutes: 315
        env:
          EVERYCALL_LLM_URL: ${{ vars.EVERYCALL_LLM_URL }}
          EVERYCALL_LLM_MODEL: ${{ vars.EVERYCALL_LLM_MODEL }}
          EVERYCALL_LLM_BUDGET: ${{ vars.EVERYCALL_LLM_BUDGET }}
          EVERYCALL_LLM_KEY: ${{ secrets.EVERYCALL_LLM_KEY }}
        run: exec lib_scraping/scrape/scrape.sh scrape "$LIBRARY" "$SHARD" -n "$(nproc)" --time-limit 18000
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always() # a cancelled job hands on its journal
        with:
          name: shard-${{ matrix.library }}-${{ matrix.shard }}
          path: work/shard-${{ matrix.library }}-${{ matrix.shard }}
          retention-days: 7
          overwrite: true

  validate:
    name: Validate ${{ matrix.library }}
    needs: [plan, scrape]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        library: ${{ fromJSON(needs.plan.outputs.libraries) }}
    env:
      LIBRARY: ${{ matrix.library }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: "{plan,freeze-*,shard-${{ matrix.library }}-*}"
          path: work
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: work/plan
      - name: Replay the new catalog, and check it, for up to two hours each
        timeout-minutes: 285
        run: exec lib_scraping/scrape/scrape.sh validate "$LIBRARY" -n "$(nproc)" --time-limit 7200
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always()
        with:
          name: validate-${{ matrix.library }}
          path: work/validate-${{ matrix.library }}
          if-no-files-found: ignore
          retention-days: 7
          overwrite: true

  merge:
    name: Merge
    needs: [plan, scrape, validate]
    if: ${{ always() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      merged: ${{ steps.merge.outputs.merged }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # Each artifact gets a folder of its name, but only if several match. With `plan` in the
      # pattern, no other can be the only one, and `plan` itself is fetched again by name.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: "{plan,freeze-*,shard-*,validate-*}"
          path: work
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plan
          path: work/plan
      - name: Merge the shards and write the summary
        id: merge
        run: exec lib_scraping/scrape/scrape.sh merge
      - name: Write the report
        if: ${{ always() && steps.merge.outputs.merged == 'true' }}
        run: exec lib_scraping/scrape/scrape.sh report --out work/plan/result
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        # Merging fails if one library did, and the others' results still count.
        if: ${{ always() && steps.merge.outputs.merged == 'true' }}
        with:
          name: scrape-artifacts
          path: work/plan/result
          if-no-files-found: error
          overwrite: true

  keep:
    name: Keep a durable copy
    needs: merge
    if: ${{ always() && needs.merge.outputs.merged == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # to add a release asset; this job installs and runs no library
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: scrape-artifacts
          path: work/plan/result
      - name: Add the results to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: exec lib_scraping/scrape/scrape.sh keep
