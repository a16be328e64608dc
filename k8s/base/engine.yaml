apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, labels: {role: engine}}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway, role: engine}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, gateway, --host=0.0.0.0, --port=8000, --monitor-port=9100]
          # Not /readyz: without S3 it can still search, and in any outage it has a clear error to give.
          readinessProbe: {httpGet: {path: /healthz, port: 8000}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 4Gi}}
          volumeMounts: [{name: admin, mountPath: /secrets/admin, readOnly: true}]
      volumes: [{name: admin, secret: {secretName: admin}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, labels: {role: engine}}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker, role: engine}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, worker, --host=0.0.0.0, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, labels: {role: engine}}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer, role: engine}}
    spec:
      containers:
        - name: main
          image: irisdex-trainer:0.1.0
          args: [serve, trainer, --host=0.0.0.0, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 1, memory: 2Gi}, limits: {memory: 8Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, labels: {role: migration}}
spec:
  backoffLimit: 20
  # A job cannot be changed, so this one goes away before the next release brings its own.
  ttlSecondsAfterFinished: 60
  template:
    metadata: {labels: {app: migrate, role: migration}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [migrate]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
---
# For the operator, at times when no other pod may have the store open: scale it to 1, and kubectl exec into it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tools, labels: {role: migration}}
spec:
  replicas: 0
  selector: {matchLabels: {app: tools}}
  template:
    metadata: {labels: {app: tools, role: migration}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          command: [sleep, infinity]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 4Gi}}
