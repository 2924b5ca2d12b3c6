apiVersion: apps/v1
kind: Deployment
metadata: {name: linker, labels: {app: linker}}
spec:
  selector: {matchLabels: {app: linker}}
  template:
    metadata: {labels: {app: linker}}
    spec:
      containers:
        - name: main
          args: [serve, linker, --grpc, "0.0.0.0:50053"]
          env:
            # torch would start a thread for each core of the node.
            - {name: OMP_NUM_THREADS, value: "2"}
          ports: [{name: grpc, containerPort: 50053}]
          resources: {requests: {cpu: 2, memory: 1Gi}, limits: {memory: 3Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: linker}
spec:
  clusterIP: None
  selector: {app: linker}
  ports: [{name: grpc, port: 50053}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: linker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: linker}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
