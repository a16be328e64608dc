apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {}
          matchLabelKeys: [app]
      containers:
        - name: main
          ports: [{name: monitor, containerPort: 9100}]
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 10, failureThreshold: 6}
          # Callers need a moment to learn that the pod is going.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts: [{name: cluster, mountPath: /secrets/cluster, readOnly: true}]
      volumes: [{name: cluster, secret: {secretName: cluster}}]
