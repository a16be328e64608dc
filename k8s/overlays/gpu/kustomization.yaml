# Runs the models, and retraining, on NVIDIA GPUs. It needs NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
patches:
  - target: {kind: Deployment, name: triton|trainer}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - {op: add, path: /spec/template/spec/tolerations, value: [{key: nvidia.com/gpu, operator: Exists}]}
  - target: {kind: Deployment, name: triton}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --gpu}
      - {op: add, path: /spec/strategy, value: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
  - target: {kind: HorizontalPodAutoscaler, name: triton}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
