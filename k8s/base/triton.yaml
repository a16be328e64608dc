apiVersion: apps/v1
kind: Deployment
metadata: {name: triton}
spec:
  selector: {matchLabels: {app: triton}}
  template:
    metadata:
      labels: {app: triton, role: models}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      initContainers:
        # It keeps running, and keeps the repository in step with the galleries' recipes.
        - name: models
          restartPolicy: Always
          image: irisdex:0.1.0
          args: [triton-models, /models, --follow, --host=0.0.0.0, --monitor-port=9100]
          envFrom: [{configMapRef: {name: settings}}]
          ports: [{name: monitor, containerPort: 9100}]
          startupProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 2, failureThreshold: 150}
          resources: {requests: {cpu: 50m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: scratch, mountPath: /tmp}
            - {name: scratch, mountPath: /downloads, subPath: downloads}
            - {name: master, mountPath: /secrets/master, readOnly: true}
            - {name: postgres, mountPath: /secrets/postgres, readOnly: true}
            - {name: minio, mountPath: /secrets/minio, readOnly: true}
      containers:
        - name: main
          image: nvcr.io/nvidia/tritonserver:24.10-py3
          args:
            - tritonserver
            - --model-repository=/models
            - --model-control-mode=poll
            - --repository-poll-secs=1
            - --disable-auto-complete-config
            - --exit-on-error=false
            - --exit-timeout-secs=3
            - --grpc-address=0.0.0.0
            - --grpc-port=8001
            - --http-address=0.0.0.0
            - --http-port=8000
            - --allow-metrics=false
          startupProbe: {httpGet: {path: /v2/models/encoder/ready, port: 8000}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /v2/models/encoder/ready, port: 8000}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: 8001}, failureThreshold: 6}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 4Gi}}
          volumeMounts: [{name: models, mountPath: /models, readOnly: true}]
      volumes:
        - {name: models, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - {name: master, secret: {secretName: master}}
        - {name: postgres, secret: {secretName: postgres}}
        - {name: minio, secret: {secretName: minio}}
---
apiVersion: v1
kind: Service
metadata: {name: triton}
spec:
  clusterIP: None
  selector: {app: triton}
  ports: [{name: grpc, port: 8001}]
