#!/usr/bin/env bash
# Fits DELFT's confidence on dev questions, or measures routing and refusals on test questions:
#   routing.sh dev|test DATA WITH_GRAPH WITHOUT_GRAPH OUT
# The home WITH_GRAPH holds the Wikidata slice and the collections nq and hotpotqa. The home
# WITHOUT_GRAPH holds wikispeedia, with BM25 alone.
set -euo pipefail
split=$1 data=$2 with=$3 without=$4 out=$5 here=$(dirname "$0")
ask() { WIKKG_HOME=$1 python "$here/situations.py" "$data" "$out" "${@:2}"; }

if [ "$split" = dev ]; then
    ask "$with" nq-dev:delft:200 nq-dev-without:delft:60 hotpotqa-dev:delft qblink-dev-of-nq:delft:50
    ask "$without" triviaqa-dev:delft qblink-dev:delft:250 qanta-dev:delft:80 \
        triviaqa-dev-without:delft:80 qblink-dev-without:delft:100
    python "$here/calibrate_delft.py" "$out"
else
    ask "$with" nq-test:auto:300 hotpotqa-test:auto:200
    ask "$without" triviaqa-test:auto:300 qblink-test:auto:300 qanta-test:auto
    python "$here/summarise.py" "$out"
fi
