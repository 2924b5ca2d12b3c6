#!/usr/bin/env bash
# Standard RAG, HyDE, REPLUG, the paper's pipeline and the default, on NQ and HotpotQA.
# Usage: benchmarks/rivals.sh DATA OUT [QUESTIONS]. It indexes what WIKKG_HOME lacks.
set -euo pipefail
data=$1 out=$2 questions=${3:-50}

if [ "$(wikkg kg show)" = "0 items and 0 edges." ]; then
    wikkg kg import "$data/wikidata/slice.json.gz" >&2
fi
for set in nq hotpotqa; do
    wikkg eval "$data/beir/$set" -c "$set" --baselines --measure nDCG@10 -k 10 \
        --limit "$questions" --out "$out/$set"
done
