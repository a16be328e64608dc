# One copy of each. For failover, use the overlay external-stores.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres, labels: {role: store}}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      containers:
        - name: main
          image: postgres:18.6
          args: [postgres, -c, listen_addresses=0.0.0.0, -c, port=5432, -c, max_connections=300]
          env:
            - {name: POSTGRES_USER, value: irisdex}
            - {name: POSTGRES_DB, value: irisdex}
            - {name: POSTGRES_PASSWORD_FILE, value: /secrets/postgres/value}
            - {name: PGDATA, value: /var/lib/postgresql/18/docker}
          readinessProbe:
            exec: {command: [pg_isready, --quiet, --host=127.0.0.1, --port=5432, --username=irisdex]}
            timeoutSeconds: 5
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
          securityContext: {runAsUser: 999}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: run, mountPath: /var/run/postgresql}
            - {name: shared-memory, mountPath: /dev/shm}
            - {name: postgres, mountPath: /secrets/postgres, readOnly: true}
      volumes:
        - {name: run, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        - {name: postgres, secret: {secretName: postgres}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: postgres, labels: {role: store}}
spec:
  selector: {app: postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: minio, labels: {role: store}}
spec:
  serviceName: minio
  selector: {matchLabels: {app: minio}}
  template:
    metadata: {labels: {app: minio}}
    spec:
      containers:
        - name: main
          image: irisdex-minio:2025.01.20
          args: [server, /data, "--address=0.0.0.0:9000", --quiet]
          env:
            - {name: MINIO_ROOT_USER, value: irisdex}
            - {name: MINIO_ROOT_PASSWORD_FILE, value: /secrets/minio/value}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: 9000}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /minio/health/live, port: 9000}, timeoutSeconds: 10, failureThreshold: 6}
          resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: minio, mountPath: /secrets/minio, readOnly: true}
      volumes: [{name: minio, secret: {secretName: minio}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: minio, labels: {role: store}}
spec:
  selector: {app: minio}
  ports: [{name: s3, port: 9000}]
