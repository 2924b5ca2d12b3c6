#!/usr/bin/env bash
# Fits the table ranker and the confidence on train and dev questions, or measures on test questions:
#   answers.sh dev|test SHARED OUT
# It indexes what it needs into WIKKG_HOME. For dev, that must already hold nq and hotpotqa.
set -euo pipefail
split=$1 shared=$2 out=$3 here=$(dirname "$0") sets=$2/data/answers

for name in squad2 tatqa wikitables covidqa clapnq; do
    wikkg index "$sets/$name/corpus-$split.jsonl.gz" -c "$name-$split"
done
wikkg index "$sets/emanual/corpus.jsonl.gz" -c emanual
wikkg index "$sets/mmlongbench/files/$split" -c "mmlongbench-$split"
for name in clinic works council; do wikkg index "$shared/office/$name" -c "$name"; done
public=({squad2,tatqa,wikitables,emanual,covidqa,clapnq,mmlongbench}-"$split")

if [ "$split" = dev ]; then
    wikkg index "$sets/squad2/corpus-train.jsonl.gz" -c squad2-train
    python "$here/train_tables.py" "$shared/data"
    python "$here/proposals.py" "$shared" "$out" "${public[@]}" {clinic,works}{,-more} \
        offices-crossed squad2-train nq-dev:120 hotpotqa-dev:80
    python "$here/calibrate.py" "$out"
else
    python "$here/answers.py" "$shared" "$out" council "${public[@]}" --picture "$out/coverage.png"
    python "$here/grounding.py" "$shared/data" test
    python "$here/conversations.py" "$shared/data" test
fi
