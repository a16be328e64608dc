# What the cluster and the Jetson share. As a component, it also patches the workloads of whoever includes it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [namespace.yaml, edge.yaml]
patches:
  - {path: restricted.yaml, target: {kind: Deployment|StatefulSet|Job}}
