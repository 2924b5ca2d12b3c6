#!/usr/bin/env bash
# Trains the shipped DELFT weights: train_delft.sh DATA OUT
# It indexes its collections into WIKKG_HOME, and writes OUT/delft.safetensors.
set -euo pipefail
data=$1 out=$2
python "$(dirname "$0")/make_delft_sets.py" "$data" "$out"

index() { wikkg index "$2" -c "$1" --dense none --sparse none; }
index wikispeedia "$out/wikispeedia.jsonl"
index 2wiki-untitled-words "$out/2wiki-untitled.jsonl"
for set in nq 2wiki musique; do
    index $set-words "$data/beir/$set/corpus.jsonl.gz"
done

# The last five teach it names that have no document, and questions that a collection cannot answer.
wikkg train delft -c wikispeedia --from-scratch --limit 4000 \
    --cache "$out/cache.sqlite" --out "$out/delft.safetensors" \
    --dev="$data"/factoid/{qblink,qanta,triviaqa}/dev.jsonl \
    "$data"/factoid/{quizbowl,triviaqa}/train.jsonl.gz \
    {,nq-words=}"$out/nq-train.jsonl" \
    2wiki{,-untitled}-words="$out/2wiki-train.jsonl" \
    musique-words="$out/musique-train.jsonl"
