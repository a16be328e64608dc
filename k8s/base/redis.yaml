apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  replicas: 1
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      containers:
        - name: main
          image: redis:8.8.0
          command:
            - sh
            - -c
            - exec redis-server --bind 0.0.0.0 --port 6379 --save "" --requirepass "$$(cat /secrets/redis/value)"
          readinessProbe: {tcpSocket: {port: 6379}}
          livenessProbe: {tcpSocket: {port: 6379}, failureThreshold: 6}
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 512Mi}}
          volumeMounts: [{name: redis, mountPath: /secrets/redis, readOnly: true}]
      volumes: [{name: redis, secret: {secretName: redis}}]
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379}]
