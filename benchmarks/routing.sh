#!/usr/bin/env bash
# Fits the confidence on dev questions, or measures routing and refusals on test questions:
#   answers.sh dev|test DATA WITH_GRAPH WITHOUT_GRAPH OUT
# The home WITH_GRAPH holds the Wikidata slice and the collections nq, hotpotqa and scifact. The home
# WITHOUT_GRAPH holds wikispeedia and multihop-rag, with BM25 alone.
set -euo pipefail
split=$1 data=$2 with=$3 without=$4 out=$5 here=$(dirname "$0")
ask() { WIKKG_HOME=$1 python "$here/situations.py" "$data" "$out" "${@:2}"; }

if [ "$split" = dev ]; then
    ask "$with" nq-dev:{reader,delft}:200 nq-dev-without:{reader:200,delft:60} \
        nq-dev-of-hotpotqa:reader:80 hotpotqa-dev:{reader,delft} hotpotqa-dev-without:reader:80 \
        qblink-dev-of-nq:delft:50
    ask "$without" triviaqa-dev:{reader,delft} qblink-dev:{reader:60,delft:250} \
        qanta-dev:{reader:20,delft:80} triviaqa-dev-without:delft:80 qblink-dev-without:delft:100
    python "$here/calibrate.py" "$out"
else
    ask "$with" nq-test:{auto,other}:300 nq-test-{without,of-scifact}:auto:200 \
        hotpotqa-test:{auto,other}:200
    ask "$without" triviaqa-test:{auto,delft,other}:300 qblink-test:{auto:300,delft:300,other:100} \
        qanta-test:{auto,delft,other:80} multihop-rag-test:{auto,other}:150 \
        multihop-rag-unanswerable:auto:100
    python "$here/summarise.py" "$out" "$out/coverage.png"
fi
