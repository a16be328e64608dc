apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: front}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [ingest, matching]}]}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: role, operator: In, values: [engine]}]}
      ports: [{port: 50051}, {port: 50055}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: stages}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [segmentation, localization, encoding]}]}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app, operator: In, values: [ingest]}]}
        - podSelector: {matchExpressions: [{key: role, operator: In, values: [engine]}]}
      ports: [{port: 50052}, {port: 50053}, {port: 50054}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: triton}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [triton]}]}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app, operator: In, values: [segmentation, encoding]}]}
      ports: [{port: 8001}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: stores}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [postgres, minio]}]}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: role, operator: In, values: [engine, matcher, migration, models]}]}
      ports: [{port: 5432}, {port: 9000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [redis]}]}
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: role, operator: In, values: [engine]}]}
      ports: [{port: 6379}]
