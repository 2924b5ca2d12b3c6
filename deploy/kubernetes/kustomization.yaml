# The services and Triton. Neo4j, OpenSearch and the trace collector are yours to run.
# docs/deploying.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wikkg
resources:
  - gateway.yaml
  - kg.yaml
  - linker.yaml
  - retriever.yaml
  - reasoner.yaml
  - generator.yaml
  - triton.yaml
  - network-policy.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  - path: every-service-pod.yaml
    target: {kind: Deployment, labelSelector: app != triton}
images:
  - {name: wikkg, newTag: 0.1.0}
  - {name: wikkg-triton, newTag: 0.1.0}
configMapGenerator:
  - name: settings
    literals:
      # These services are headless, so a name resolves to every replica that is ready.
      - WIKKG_KG_ADDRESS=kg:50052
      - WIKKG_LINKER_ADDRESS=linker:50053
      - WIKKG_RETRIEVER_ADDRESS=retriever:50054
      - WIKKG_GENERATOR_ADDRESS=generator:50055
      - WIKKG_REASONER_ADDRESS=reasoner:50056
      - WIKKG_TRITON_ADDRESS=triton:8001
      - WIKKG_TRITON_ENCODERS=ibm-granite/granite-embedding-107m-multilingual
      - WIKKG_MESH_CA=/secrets/mesh/ca.crt
      - WIKKG_MESH_CERT=/secrets/mesh/tls.crt
      - WIKKG_MESH_KEY=/secrets/mesh/tls.key
      - WIKKG_METRICS=0.0.0.0:9090
      - WIKKG_NEO4J_URL=bolt://neo4j.backends:7687
      - WIKKG_OPENSEARCH_URL=https://opensearch.backends:9200
      - WIKKG_OPENSEARCH_SHARDS=3
      - OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger.monitoring:4317
