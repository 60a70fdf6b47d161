#!/bin/sh
# The workflow's entry, which works in a local shell too. It sets everycall up on first use.
#
#   scrape.sh [LIBRARY] [OPTIONS]   scrape every library, or one, into the checkout's result/
#   scrape.sh STEP [ARGUMENTS]      one step of the workflow: see `everycall workflow --help`
set -eu
root=$(CDPATH='' cd -P -- "$(dirname -- "$0")/../.." && pwd)

env -u EVERYCALL_LLM_KEY -u GH_TOKEN -u GITHUB_TOKEN make -s -C "$root" install >&2

case "${1-}" in
  run | plan | freeze | install | scrape | validate | merge | keep) set -- workflow "$@" ;;
  report | diff | audit) ;;
  *) set -- workflow run --out "$root/result" "$@" ;;
esac
# Without exec, the signal of a cancelled run would stop at this shell.
exec "$root/.venv/bin/everycall" "$@"
