# The whole mesh on one machine. docs/deploying.md has the steps.
name: wikkg

x-environment: &environment
  WIKKG_KG_ADDRESS: kg:50052
  WIKKG_LINKER_ADDRESS: linker:50053
  WIKKG_RETRIEVER_ADDRESS: retriever:50054
  WIKKG_GENERATOR_ADDRESS: generator:50055
  WIKKG_REASONER_ADDRESS: reasoner:50056
  WIKKG_TRITON_ADDRESS: triton:8001
  WIKKG_TRITON_ENCODERS: ibm-granite/granite-embedding-107m-multilingual
  WIKKG_MESH_CA: /secrets/mesh/ca.crt
  WIKKG_MESH_CERT: /secrets/mesh/tls.crt
  WIKKG_MESH_KEY: /secrets/mesh/tls.key
  WIKKG_METRICS: 0.0.0.0:9090
  WIKKG_METRICS_TOKEN: ${WIKKG_METRICS_TOKEN:?Pass --env-file secrets/passwords.env}
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317

x-service: &service
  image: wikkg
  pull_policy: never # the gateway builds it, and a registry's image of that name is not ours
  environment: *environment
  volumes: ["./secrets/mesh:/secrets/mesh:ro", "models:/models"]
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    start_period: 10m

services:
  gateway:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, gateway, --grpc, "0.0.0.0:50051", --http, "0.0.0.0:8080"]
    environment:
      <<: *environment
      WIKKG_TLS_CERT: /secrets/gateway/tls.crt
      WIKKG_TLS_KEY: /secrets/gateway/tls.key
    volumes: ["./secrets/mesh:/secrets/mesh:ro", "./secrets/gateway:/secrets/gateway:ro", "keys:/data"]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]

  kg:
    <<: *service
    command: [serve, kg, --grpc, "0.0.0.0:50052"]
    environment:
      <<: *environment
      WIKKG_NEO4J_URL: bolt://neo4j:7687
      WIKKG_NEO4J_PASSWORD: ${WIKKG_NEO4J_PASSWORD:?Pass --env-file secrets/passwords.env}
    networks: [default, graph]

  linker:
    <<: *service
    command: [serve, linker, --grpc, "0.0.0.0:50053"]

  retriever:
    <<: *service
    command: [serve, retriever, --grpc, "0.0.0.0:50054"]
    environment:
      <<: *environment
      WIKKG_OPENSEARCH_URL: http://opensearch:9200
    networks: [default, index]

  reasoner:
    <<: *service
    command: [serve, reasoner, --grpc, "0.0.0.0:50056"]

  generator:
    <<: *service
    command: [serve, generator, --grpc, "0.0.0.0:50055"]

  triton:
    image: wikkg-triton
    pull_policy: never
    build: {context: .., dockerfile: deploy/triton/Dockerfile}
    command:
      - --trace-config=mode=opentelemetry
      - --trace-config=opentelemetry,url=http://jaeger:4318/v1/traces
      - --trace-config=level=TIMESTAMPS
      - --trace-config=rate=0 # only the requests that come with a trace
    volumes: ["./secrets/mesh:/secrets/mesh:ro", "models:/models"]
    shm_size: 1gb
    restart: unless-stopped

  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${WIKKG_NEO4J_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 1g
    volumes: ["graph:/data"]
    networks: [graph]
    restart: unless-stopped

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
      # It has no login here, so it is on a network that it shares with the retriever alone.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    volumes: ["index:/usr/share/opensearch/data"]
    networks: [index]
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.21.0
    environment: {JAEGER_LISTEN_HOST: 0.0.0.0}
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

networks:
  graph: {internal: true}
  index: {internal: true}

volumes:
  graph:
  index:
  keys:
  models:
