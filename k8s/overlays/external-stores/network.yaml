# Narrow it to their addresses with an ipBlock.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: external-stores}
spec:
  podSelector: {matchExpressions: [{key: role, operator: In, values: [engine, matcher, migration, models]}]}
  policyTypes: [Egress]
  egress: [{ports: [{port: 5432}, {port: 443}]}]
