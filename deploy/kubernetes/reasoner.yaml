apiVersion: apps/v1
kind: Deployment
metadata: {name: reasoner, labels: {app: reasoner}}
spec:
  selector: {matchLabels: {app: reasoner}}
  template:
    metadata: {labels: {app: reasoner}}
    spec:
      containers:
        - name: main
          args: [serve, reasoner, --grpc, "0.0.0.0:50056"]
          env:
            # torch would start a thread for each core of the node.
            - {name: OMP_NUM_THREADS, value: "1"}
          ports: [{name: grpc, containerPort: 50056}]
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: reasoner}
spec:
  clusterIP: None
  selector: {app: reasoner}
  ports: [{name: grpc, port: 50056}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: reasoner}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: reasoner}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
