#!/usr/bin/env bash
# Measures the figures of docs/results.md: benchmarks/quality.sh DATA OUT
# DATA is the test data folder. WIKKG_HOME must hold its Wikidata slice. Each set is indexed, into a
# collection of its own name, the first time.
set -euo pipefail
data=$1 out=$2
python "$(dirname "$0")/make_variants.py" "$data" "$out/sets"

measure() { # NAME DATASET COLLECTION FLAGS...
    [ -f "$out/$1/report.json" ] || wikkg eval "$2" -c "$3" --out "$out/$1" "${@:4}"
}
search() { measure "$1" "$data/beir/$1" "$1" --no-answers "${@:2}"; }
three=bm25,colbert,default

search musique --ablate --measure R@5 --measure nDCG@10
search dbpedia-entity --ablate
search fiqa --systems $three,paper
measure nq-alias "$out/sets/nq-alias" nq --no-answers --systems colbert,default,paper
measure mintaka "$data/wikidata/linking/mintaka-dev.jsonl" default --skip 500
search multihop-rag --systems $three
search scifact --systems $three,paper
for set in hotpotqa 2wiki; do
    search $set --systems $three,paper --measure R@5 --measure nDCG@10
done
for year in 2019 2020; do
    set=$data/beir/trec-dl-$year
    measure trec-dl-$year "$out/sets/trec-dl-$year" trec-dl-$year --systems $three,paper \
        --qrels "$set/qrels.official.trec" --rerank "$set/runs/bm25.top100.trec" --baseline colbert
done
measure hotpotqa-untitled "$out/sets/hotpotqa-untitled" hotpotqa-untitled --no-answers --systems expansion,default --measure R@5
search nq --systems $three
measure nq-answers "$data/beir/nq" nq --limit 300 -k 10
measure hotpotqa-answers "$data/beir/hotpotqa" hotpotqa --systems colbert,default -k 10

reranked=(--no-answers --stages rerank,hops --baseline default --measure nDCG@10 --measure R@5)
for set in 2wiki musique scifact fiqa dbpedia-entity; do
    measure $set-reranked "$data/beir/$set" $set "${reranked[@]}"
done
for set in trec-dl-2019 trec-dl-2020; do
    measure $set-reranked "$out/sets/$set" $set "${reranked[@]}" \
        --qrels "$data/beir/$set/qrels.official.trec" --rerank "$data/beir/$set/runs/bm25.top100.trec"
done
measure hotpotqa-reranked "$data/beir/hotpotqa" hotpotqa --limit 200 "${reranked[@]}"
measure nq-reranked "$data/beir/nq" nq --limit 400 "${reranked[@]}"
measure nq-alias-reranked "$out/sets/nq-alias" nq "${reranked[@]}"

wikkg collection reindex musique --sparse "$data/../models/splade-tiny"
measure musique-splade "$data/beir/musique" musique --no-answers --systems splade,hybrid,default --measure R@5
wikkg collection reindex musique --sparse none
