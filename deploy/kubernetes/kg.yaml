apiVersion: apps/v1
kind: Deployment
metadata: {name: kg, labels: {app: kg}}
spec:
  selector: {matchLabels: {app: kg}}
  template:
    metadata: {labels: {app: kg}}
    spec:
      containers:
        - name: main
          args: [serve, kg, --grpc, "0.0.0.0:50052"]
          env:
            - name: WIKKG_NEO4J_PASSWORD
              valueFrom: {secretKeyRef: {name: passwords, key: WIKKG_NEO4J_PASSWORD}}
          ports: [{name: grpc, containerPort: 50052}]
          resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: kg}
spec:
  clusterIP: None
  selector: {app: kg}
  ports: [{name: grpc, port: 50052}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: kg}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: kg}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
