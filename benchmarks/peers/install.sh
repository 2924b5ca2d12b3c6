#!/usr/bin/env bash
# Installs the peers in a new virtual environment: install.sh FOLDER
set -euo pipefail
python3 -m venv "$1"
"$1/bin/pip" install --quiet --requirement "$(dirname "$0")/requirements.txt"
