apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, labels: {app: gateway}}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers:
        - name: main
          args: [serve, gateway, --grpc, "0.0.0.0:50051", --http, "0.0.0.0:8080"]
          env:
            - {name: WIKKG_TLS_CERT, value: /secrets/gateway/tls.crt}
            - {name: WIKKG_TLS_KEY, value: /secrets/gateway/tls.key}
            - {name: WIKKG_KEYS_FILE, value: /secrets/keys/keys.json}
          ports: [{name: grpc, containerPort: 50051}, {name: https, containerPort: 8080}]
          # Two files may be converted at once, each within max_converter_mb.
          resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 5Gi}}
          volumeMounts:
            - {name: gateway-tls, mountPath: /secrets/gateway, readOnly: true}
            - {name: keys, mountPath: /secrets/keys, readOnly: true}
      volumes:
        - {name: gateway-tls, secret: {secretName: gateway-tls}}
        - {name: keys, secret: {secretName: keys}}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports: [{name: grpc, port: 50051}, {name: https, port: 8080}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
