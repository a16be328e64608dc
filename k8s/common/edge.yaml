apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports: [{name: http, port: 8000}]
---
# Set the host, and put its certificate in the secret gateway-tls.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gateway
  annotations:
    # For NGINX. Any other controller needs the same: no images on its disk, and no subjects' ids in its log.
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/enable-access-log: "false"
    nginx.ingress.kubernetes.io/proxy-body-size: 1025m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "600"
spec:
  tls: [{hosts: [irisdex.example.com], secretName: gateway-tls}]
  rules:
    - host: irisdex.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: gateway, port: {name: http}}}}
---
# A pod is reached only where another policy says so, and reaches nothing outside the namespace but DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: default}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 9100}]
  egress:
    - to: [{podSelector: {}}]
    - to: [{namespaceSelector: {}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector: {matchLabels: {app: gateway}}
  ingress: [{ports: [{port: 8000}]}]
