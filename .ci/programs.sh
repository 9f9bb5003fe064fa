# shellcheck shell=bash
# Installs other people's programs for tests and benchmarks, once, and puts them on PATH.

programs=${TASKFLOW_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/taskflow-programs}
mkdir -p "$programs/bin"
export PATH=$programs/bin:$PATH

# expose NAME COMMAND…
expose() {
  local launcher=$programs/bin/$1
  shift
  printf '#!/bin/sh\nexec %s "$@"\n' "$(printf '%q ' "$@")" >"$launcher"
  chmod +x "$launcher"
}

# from_conda NAME PACKAGE
from_conda() {
  [[ -e $programs/$1/bin/$1 ]] || micromamba create --yes --quiet --prefix "$programs/$1" --channel conda-forge "$2"
}

# from_npm NAME PACKAGE [SCRIPT]: SCRIPT is a path under node_modules, for a package that has no command NAME.
from_npm() {
  from_conda node 'nodejs=24'
  PATH=$programs/node/bin:$PATH npm install --silent --ignore-scripts --prefix "$programs/$1" "$2"
  expose "$1" "$programs/node/bin/node" "$programs/$1/node_modules/${3:-.bin/$1}"
}

# from_pypi NAME PACKAGE…: gives NAME-python, a Python that has the packages.
from_pypi() {
  local name=$1
  shift
  python3 -m venv "$programs/$name"
  "$programs/$name/bin/pip" install --quiet --disable-pip-version-check "$@"
  expose "$name-python" "$programs/$name/bin/python"
}

install_programs() {
  for program in "$@"; do
    [[ -e $programs/$program.installed ]] && continue
    case $program in
      acp-example-agent)
        from_npm "$program" @agentclientprotocol/sdk@1.9.0 @agentclientprotocol/sdk/dist/examples/agent.js ;;
      actionlint) from_conda actionlint actionlint && expose actionlint "$programs/actionlint/bin/actionlint" ;;
      chromium) command -v chromium || command -v google-chrome || { apt-get update && apt-get install --yes chromium; } ;;
      clawhub) from_npm clawhub clawhub@0.23.3 ;;
      dbos) from_pypi dbos dbos==3.9.0 mypy ruff ;;
      lobster) from_npm lobster @clawdbot/lobster@2026.9.16 ;;
      mailpit) from_conda mailpit mailpit=1.30.1 && expose mailpit "$programs/mailpit/bin/mailpit" ;;
      mcp) from_pypi mcp mcp==2.4.1 openapi-spec-validator==0.9.0 prometheus-client==0.27.0 ;;
      openclaw) from_npm openclaw openclaw@2026.9.6 ;;
      oxlint) from_npm oxlint oxlint@1 ;;
      playwright) from_pypi playwright playwright==1.66.1 ;;
      shellcheck) from_conda shellcheck shellcheck && expose shellcheck "$programs/shellcheck/bin/shellcheck" ;;
      temporal) from_conda temporal temporalio-cli && expose temporal "$programs/temporal/bin/temporal" ;;
      tsc) from_npm tsc typescript@5 ;;
      *) echo "no recipe for $program" >&2 && return 1 ;;
    esac
    touch "$programs/$program.installed"
  done
}
