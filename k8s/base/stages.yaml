# The services are headless, so that a caller spreads its calls over the pods itself.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingest, labels: {role: stage}}
spec:
  selector: {matchLabels: {app: ingest}}
  template:
    metadata: {labels: {app: ingest, role: stage}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, ingest, --host=0.0.0.0, --port=50051, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: ingest}
spec:
  clusterIP: None
  selector: {app: ingest}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: segmentation, labels: {role: stage}}
spec:
  selector: {matchLabels: {app: segmentation}}
  template:
    metadata: {labels: {app: segmentation, role: stage}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, segmentation, --host=0.0.0.0, --port=50052, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: segmentation}
spec:
  clusterIP: None
  selector: {app: segmentation}
  ports: [{name: grpc, port: 50052}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: localization, labels: {role: stage}}
spec:
  selector: {matchLabels: {app: localization}}
  template:
    metadata: {labels: {app: localization, role: stage}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, localization, --host=0.0.0.0, --port=50053, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: localization}
spec:
  clusterIP: None
  selector: {app: localization}
  ports: [{name: grpc, port: 50053}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoding, labels: {role: stage}}
spec:
  selector: {matchLabels: {app: encoding}}
  template:
    metadata: {labels: {app: encoding, role: stage}}
    spec:
      containers:
        - name: main
          image: irisdex:0.1.0
          args: [serve, encoding, --host=0.0.0.0, --port=50054, --monitor-port=9100]
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: encoding}
spec:
  clusterIP: None
  selector: {app: encoding}
  ports: [{name: grpc, port: 50054}]
