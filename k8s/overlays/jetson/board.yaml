apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: gateway}}
  template:
    metadata:
      labels: {app: gateway}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      nodeSelector: {kubernetes.io/arch: arm64}
      runtimeClassName: nvidia
      securityContext:
        supplementalGroups: [44] # video, which owns the GPU's devices.
      # These two keep running. Each starts once the one before it is ready.
      initContainers:
        - name: models
          restartPolicy: Always
          image: irisdex:0.1.0
          args: [triton-models, /models, --follow, --host=0.0.0.0, --monitor-port=9101, --gpu]
          envFrom: [{configMapRef: {name: settings}}]
          startupProbe: {httpGet: {path: /readyz, port: 9101}, periodSeconds: 2, failureThreshold: 150}
          resources: {requests: {cpu: 50m, memory: 256Mi}, limits: {memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data, subPath: store}
            - {name: models, mountPath: /models}
            - {name: tmp, mountPath: /tmp}
            - {name: master, mountPath: /secrets/master, readOnly: true}
        - name: triton
          restartPolicy: Always
          image: irisdex-triton:2.35.0-jetpack5.1.2
          args:
            - tritonserver
            - --model-repository=/models
            - --model-control-mode=poll
            - --repository-poll-secs=1
            - --disable-auto-complete-config
            - --exit-on-error=false
            - --exit-timeout-secs=3
            - --grpc-address=127.0.0.1
            - --grpc-port=8001
            - --http-address=127.0.0.1
            - --http-port=8002
            - --allow-metrics=false
          startupProbe:
            exec: {command: [curl, --fail, --silent, "http://127.0.0.1:8002/v2/models/encoder/ready"]}
            periodSeconds: 2
            failureThreshold: 150
          resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 4Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: models, mountPath: /models, readOnly: true}]
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, --host=0.0.0.0, --port=8000, --monitor-port=9100]
          envFrom: [{configMapRef: {name: settings}}]
          ports: [{name: monitor, containerPort: 9100}]
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, timeoutSeconds: 15}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 10, failureThreshold: 6}
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 3Gi}}
          volumeMounts:
            - {name: data, mountPath: /data, subPath: store}
            - {name: data, mountPath: /ledger, subPath: ledger}
            - {name: master, mountPath: /secrets/master, readOnly: true}
            - {name: admin, mountPath: /secrets/admin, readOnly: true}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: models, emptyDir: {}}
        - {name: master, secret: {secretName: master}}
        - {name: admin, secret: {secretName: admin}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
