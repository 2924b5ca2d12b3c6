apiVersion: apps/v1
kind: Deployment
metadata: {name: generator, labels: {app: generator}}
spec:
  selector: {matchLabels: {app: generator}}
  template:
    metadata: {labels: {app: generator}}
    spec:
      containers:
        - name: main
          args: [serve, generator, --grpc, "0.0.0.0:50055"]
          ports: [{name: grpc, containerPort: 50055}]
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: generator}
spec:
  clusterIP: None
  selector: {app: generator}
  ports: [{name: grpc, port: 50055}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: generator}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: generator}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
