apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts: [{name: redis, mountPath: /secrets/redis, readOnly: true}]
      volumes: [{name: redis, secret: {secretName: redis}}]
