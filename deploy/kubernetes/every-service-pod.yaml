apiVersion: apps/v1
kind: Deployment
metadata: {name: every}
spec:
  template:
    spec:
      containers:
        - name: main
          image: wikkg
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - name: WIKKG_METRICS_TOKEN
              valueFrom: {secretKeyRef: {name: passwords, key: WIKKG_METRICS_TOKEN}}
          ports: [{name: metrics, containerPort: 9090}]
          # The kubelet's gRPC probes cannot speak TLS, so these use the metrics port.
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 3, timeoutSeconds: 3}
