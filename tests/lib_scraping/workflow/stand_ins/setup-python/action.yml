name: setup-python, which keeps this machine's
description: It also gives the job an empty cache of environments, as a new runner has.
inputs:
  python-version: {description: python-version}
  update-environment: {description: update-environment}
outputs:
  python-path: {description: python-path, value: python3}
runs:
  using: composite
  steps:
    - shell: bash
      run: echo "EVERYCALL_CACHE=$(mktemp -d)" >> "$GITHUB_ENV"
