apiVersion: apps/v1
kind: Deployment
metadata: {name: every}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Callers need a moment to stop choosing this pod before it drains.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts:
            - {name: mesh-tls, mountPath: /secrets/mesh, readOnly: true}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /models, subPath: models}
      volumes:
        - {name: mesh-tls, secret: {secretName: mesh-tls}}
        - {name: scratch, emptyDir: {}}
