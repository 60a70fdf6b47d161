name: download-artifact, from a local folder
description: Like the real one, it gives each artifact a folder only if several match.
inputs:
  name: {description: name}
  pattern: {description: pattern}
  path: {description: path}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        WANTED: ${{ inputs.name || inputs.pattern }}
        FOLDER: ${{ inputs.path }}
      run: |
        shopt -s nullglob
        eval "found=(\"\$ARTIFACTS\"/$WANTED)"
        [ "${#found[@]}" != 1 ] || found=("${found[0]}/.")
        mkdir -p "$FOLDER"
        cp -R "${found[@]}" "$FOLDER"
