name: upload-artifact, to a local folder
description: Like the real one, it leaves hidden files out and makes no artifact of no files.
inputs:
  name: {description: name}
  path: {description: path}
  if-no-files-found: {description: if-no-files-found, default: warn}
  retention-days: {description: retention-days}
  overwrite: {description: overwrite}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
        IF_EMPTY: ${{ inputs.if-no-files-found }}
      run: |
        if [ -z "$(find "$FOLDER" -name '.*' -prune -o -type f -print)" ]; then
          [ "$IF_EMPTY" != error ]
          exit
        fi
        mkdir -p "$ARTIFACTS/$NAME"
        cp -R "$FOLDER/." "$ARTIFACTS/$NAME"
        find "$ARTIFACTS/$NAME" -name '.*' -prune -exec rm -r {} +
        find "$ARTIFACTS/$NAME" -type d -empty -delete
