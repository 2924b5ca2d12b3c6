apiVersion: apps/v1
kind: Deployment
metadata: {name: triton, labels: {app: triton}}
spec:
  selector: {matchLabels: {app: triton}}
  template:
    metadata: {labels: {app: triton}}
    spec:
      containers:
        - name: main
          image: wikkg-triton
          args:
            - --trace-config=mode=opentelemetry
            - --trace-config=opentelemetry,url=http://jaeger.monitoring:4318/v1/traces
            - --trace-config=level=TIMESTAMPS
            - --trace-config=rate=0 # only the requests that come with a trace
          env:
            # torch would start a thread for each core of the node.
            - {name: OMP_NUM_THREADS, value: "4"}
          # It opens its port once both models are loaded.
          startupProbe: {tcpSocket: {port: grpc}, periodSeconds: 5, failureThreshold: 180}
          livenessProbe: {tcpSocket: {port: grpc}}
          readinessProbe: {tcpSocket: {port: grpc}}
          ports: [{name: grpc, containerPort: 8001}]
          resources: {requests: {cpu: 4, memory: 4Gi}, limits: {memory: 8Gi}}
          volumeMounts: [{name: shared-memory, mountPath: /dev/shm}]
      volumes: [{name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: triton}
spec:
  clusterIP: None
  selector: {app: triton}
  ports: [{name: grpc, port: 8001}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: triton}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: triton}
  minReplicas: 1
  maxReplicas: 6
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
