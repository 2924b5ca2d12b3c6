#!/usr/bin/env bash
# Measures NQ with every service in its own process, on Neo4j, OpenSearch and Triton:
#   production.sh DATA EMBEDDED_HOME OUT
# EMBEDDED_HOME holds the collection nq, which is copied. The servers' data is kept in OUT/servers.
set -euo pipefail
data=$1 embedded=$2 out=$3
servers="python $(dirname "$0")/../scripts/servers.py --data $out/servers"
export WIKKG_HOME=$out/home

trap 'kill $(jobs -p) 2>/dev/null; $servers stop' EXIT
settings=$($servers start)
eval "$settings"
for service in kg retriever linker reasoner generator gateway; do
    wikkg serve $service 2>> "$out/mesh.log" &
done
curl --silent --fail --retry 120 --retry-delay 1 --retry-all-errors 127.0.0.1:8080/readyz

export WIKKG_ADDRESS=127.0.0.1:50051
time wikkg kg import "$data/wikidata/slice.json.gz"
time wikkg collection copy nq --from "$embedded"
wikkg eval "$data/beir/nq" -c nq --systems reader --limit 300 -k 10 --out "$out/nq"
