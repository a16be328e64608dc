# Postgres and S3 that somebody else runs. Set both addresses, and put their passwords in the secrets postgres and minio.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: irisdex
resources: [../../base, network.yaml]
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - IRISDEX_DATABASE_URL=postgresql://irisdex@postgres.example.com:5432/irisdex?sslmode=verify-full&sslrootcert=/etc/ssl/certs/ca-certificates.crt
      - IRISDEX_S3_URL=https://ACCESS_KEY@s3.example.com/irisdex
patches:
  - target: {labelSelector: role=store}
    patch: "{apiVersion: v1, kind: Service, metadata: {name: any}, $patch: delete}"
