apiVersion: apps/v1
kind: Deployment
metadata: {name: retriever, labels: {app: retriever}}
spec:
  selector: {matchLabels: {app: retriever}}
  template:
    metadata: {labels: {app: retriever}}
    spec:
      containers:
        - name: main
          args: [serve, retriever, --grpc, "0.0.0.0:50054"]
          env:
            - name: WIKKG_OPENSEARCH_PASSWORD
              valueFrom: {secretKeyRef: {name: passwords, key: WIKKG_OPENSEARCH_PASSWORD}}
            # torch would start a thread for each core of the node.
            - {name: OMP_NUM_THREADS, value: "2"}
          ports: [{name: grpc, containerPort: 50054}]
          resources: {requests: {cpu: 2, memory: 2Gi}, limits: {memory: 6Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: retriever}
spec:
  clusterIP: None
  selector: {app: retriever}
  ports: [{name: grpc, port: 50054}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: retriever}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: retriever}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
