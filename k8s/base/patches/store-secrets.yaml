apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - {name: master, mountPath: /secrets/master, readOnly: true}
            - {name: postgres, mountPath: /secrets/postgres, readOnly: true}
            - {name: minio, mountPath: /secrets/minio, readOnly: true}
      volumes:
        - {name: master, secret: {secretName: master}}
        - {name: postgres, secret: {secretName: postgres}}
        - {name: minio, secret: {secretName: minio}}
