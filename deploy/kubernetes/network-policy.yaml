# Whatever these do not allow is refused. Each service names its callers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: every-pod}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 9090}]
  egress:
    - to: [{podSelector: {}}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 4317}, {port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway]}]}
  ingress:
    - ports: [{port: 50051}, {port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kg}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [kg]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway, linker]}]}}]
      ports: [{port: 50052}]
  egress:
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: backends}}}]
      ports: [{port: 7687}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: linker}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [linker]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway]}]}}]
      ports: [{port: 50053}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: retriever}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [retriever]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway, linker, reasoner]}]}}]
      ports: [{port: 50054}]
  egress:
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: backends}}}]
      ports: [{port: 9200}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: reasoner}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [reasoner]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway]}]}}]
      ports: [{port: 50056}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: generator}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [generator]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway]}]}}]
      ports: [{port: 50055}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: triton}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [triton]}]}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [linker, retriever, generator]}]}}]
      ports: [{port: 8001}]
---
# Remove this one if the models come from a volume.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: model-downloads}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [linker, retriever, reasoner, triton]}]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
