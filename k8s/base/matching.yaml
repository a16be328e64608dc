apiVersion: apps/v1
kind: StatefulSet
metadata: {name: matching, labels: {role: matcher}}
spec:
  replicas: 0 # From IRISDEX_MATCHERS.
  serviceName: matching
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: matching}}
  template:
    metadata: {labels: {app: matching, role: matcher}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, matching, --host=0.0.0.0, --port=50055, --monitor-port=9100]
          env:
            - name: NUMBER
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
            - {name: IRISDEX_SHARD, value: $(NUMBER)/$(IRISDEX_SHARDS)}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          # The limit leaves room for two million eyes, and as many again in a change of recipe or of shards.
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: matching}
spec:
  clusterIP: None
  selector: {app: matching}
  ports: [{name: grpc, port: 50055}]
