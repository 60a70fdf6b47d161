name: everycall
description: Find verified calls for the Python library in this checkout, its bugs, or what a pull request changes in it.
branding:
  icon: check-circle
  color: blue

inputs:
  library:
    description: The name that Python imports, such as kornia or kornia.filters.
    required: true
  base:
    description: A branch or commit to compare the checkout with, in place of a scrape. Changes fail the step.
    default: ""
  baseline:
    description: With `base`, a file that lists the intended changes.
    default: ""
  rtol:
    description: With `base`, the relative difference up to which two numbers count as the same.
    default: ""
  audit:
    description: Whether to look for bugs, in place of a scrape. Findings fail the step, and are shown on their lines.
    default: "false"
  audit-baseline:
    description: With `audit`, a file that lists the known failures.
    default: ""
  samples:
    description: Whether a scrape makes samples too.
    default: "false"
  python:
    description: The interpreter in which the library is installed.
    default: python
  out:
    description: The results folder. A catalog that is in it already is continued and compared.
    default: everycall-result
  hints:
    description: A file with calls of your own, one a line.
    default: ""
  time-limit:
    description: Seconds after which the scrape stops, ready to be continued.
    default: "18000"
  artifact:
    description: The name under which the results are uploaded. Empty uploads nothing.
    default: scrape-artifacts
  llm-url:
    description: An OpenAI-compatible server to ask about callables that the search cannot call.
    default: ""
  llm-model:
    description: The model to ask there.
    default: ""
  llm-key:
    description: That server's key. Pass a secret.
    default: ""

runs:
  using: composite
  steps:
    # The tool's Python is of another version than the library's, so that neither can load the
    # other's libpython once LD_LIBRARY_PATH names both.
    - name: Choose a Python for everycall
      id: choice
      shell: bash
      env:
        LIBRARY_PYTHON: ${{ inputs.python }}
      run: |
        case "$("$LIBRARY_PYTHON" --version)" in
          "Python 3.12."*) echo version=3.13 ;;
          *) echo version=3.12 ;;
        esac >> "$GITHUB_OUTPUT"
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      id: tool
      with:
        python-version: ${{ steps.choice.outputs.version }}
        update-environment: false # `python` stays the one that has the library
    - name: Compare with the base
      if: ${{ inputs.base != '' }}
      shell: bash
      env:
        PYTHON: ${{ steps.tool.outputs.python-path }}
        LIBRARY: ${{ inputs.library }}
        LIBRARY_PYTHON: ${{ inputs.python }}
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        BASELINE: ${{ inputs.baseline }}
        RTOL: ${{ inputs.rtol }}
        HINTS: ${{ inputs.hints }}
        OUT: ${{ inputs.out }}
        TIME_LIMIT: ${{ inputs.time-limit }}
        EVERYCALL_LLM_URL: ${{ inputs.llm-url }}
        EVERYCALL_LLM_MODEL: ${{ inputs.llm-model }}
        EVERYCALL_LLM_KEY: ${{ inputs.llm-key }}
      run: |
        has() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" > /dev/null; }
        is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
        fetch() { git fetch --quiet --no-recurse-submodules "$@"; }
        # In a container the checkout is another user's, and git refuses it until it is told.
        trust() { git -C "$1" rev-parse 2> /dev/null || git config --global --add safe.directory "$1"; }
        # Each checked-out submodule must have the commit at which the base has it.
        fetch_submodules() {
          git ls-tree -rdz "$1" | while read -r -d '' mode _ commit path; do
            if [ "$mode" = 160000 ] && [ -e "$path/.git" ]; then
              (cd -P "./$path" && trust "$PWD" && { has "$commit" || fetch origin "$commit"; } &&
                fetch_submodules "$commit")
            fi
          done
        }
        trust "$(pwd -P)"
        head=$(git rev-parse HEAD)
        # A pull request's base.sha can lag behind the branch that its checkout was merged into.
        if [ "$BASE" = "${EVENT_BASE-}" ]; then
          parents=$(git cat-file commit HEAD | sed '/^$/,$d' | grep -c '^parent ' || true)
          if [[ "$head $parents ${GITHUB_REF-}" = "${GITHUB_SHA-} 2 refs/pull/"*/merge ]]; then
            BASE='HEAD^1'
          elif git ls-remote --exit-code origin "refs/heads/${GITHUB_BASE_REF-}" &> /dev/null; then
            BASE=origin/$GITHUB_BASE_REF
          fi
        fi
        # actions/checkout fetches one commit. A parent takes one more, and a merge base all history.
        ref=${BASE%%[~^]*}
        if is_shallow && [ "$ref" = HEAD ] && ! has "$BASE"; then
          fetch --deepen=1 origin "$head"
        fi
        if [ "$ref" != HEAD ] || ! has "$BASE"; then
          if is_shallow; then
            fetch --unshallow origin "$head"
          fi
          if ! has "$ref"; then
            name=${ref#refs/remotes/}
            fetch --end-of-options origin "${name#origin/}"
            BASE=$(git rev-parse FETCH_HEAD)${BASE#"$ref"}
          fi
        fi
        if has "$BASE"; then
          fetch_submodules "$(git merge-base --end-of-options "$BASE" HEAD || echo "$BASE")"
        fi
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec "$GITHUB_ACTION_PATH/lib_scraping/scrape/scrape.sh" diff --base="$BASE" \
          --python="$LIBRARY_PYTHON" --out="$OUT" ${BASELINE:+"--baseline=$BASELINE"} \
          ${RTOL:+"--rtol=$RTOL"} ${HINTS:+"--hints=$HINTS"} \
          --markdown="$GITHUB_STEP_SUMMARY" --time-limit="$TIME_LIMIT" \
          -n "$(getconf _NPROCESSORS_ONLN)" -- "$LIBRARY"
    - name: Audit
      if: ${{ !cancelled() && inputs.audit == 'true' }}
      shell: bash
      env:
        PYTHON: ${{ steps.tool.outputs.python-path }}
        LIBRARY: ${{ inputs.library }}
        LIBRARY_PYTHON: ${{ inputs.python }}
        BASELINE: ${{ inputs.audit-baseline }}
        HINTS: ${{ inputs.hints }}
        OUT: ${{ inputs.out }}
        TIME_LIMIT: ${{ inputs.time-limit }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec "$GITHUB_ACTION_PATH/lib_scraping/scrape/scrape.sh" audit --python="$LIBRARY_PYTHON" \
          --out="$OUT" ${BASELINE:+"--baseline=$BASELINE"} ${HINTS:+"--hints=$HINTS"} \
          --markdown="$GITHUB_STEP_SUMMARY" --time-limit="$TIME_LIMIT" \
          -n "$(getconf _NPROCESSORS_ONLN)" -- "$LIBRARY"
    - name: Scrape
      if: ${{ inputs.base == '' && inputs.audit != 'true' }}
      shell: bash
      env:
        PYTHON: ${{ steps.tool.outputs.python-path }}
        LIBRARY: ${{ inputs.library }}
        LIBRARY_PYTHON: ${{ inputs.python }}
        OUT: ${{ inputs.out }}
        HINTS: ${{ inputs.hints }}
        TIME_LIMIT: ${{ inputs.time-limit }}
        EVERYCALL_SAMPLES: ${{ inputs.samples }}
        EVERYCALL_LLM_URL: ${{ inputs.llm-url }}
        EVERYCALL_LLM_MODEL: ${{ inputs.llm-model }}
        EVERYCALL_LLM_KEY: ${{ inputs.llm-key }}
      run: |
        # setup-python's builds find their libpython unaided only under /opt/hostedtoolcache. It sets
        # this variable for containers and self-hosted runners, but not with update-environment off.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec "$GITHUB_ACTION_PATH/lib_scraping/scrape/scrape.sh" run --python="$LIBRARY_PYTHON" \
          --out="$OUT" ${HINTS:+"--hints=$HINTS"} --time-limit="$TIME_LIMIT" \
          -n "$(getconf _NPROCESSORS_ONLN)" -- "$LIBRARY"
    - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      if: ${{ always() && inputs.artifact != '' }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
