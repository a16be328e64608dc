apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: irisdex
resources:
  - engine.yaml
  - stages.yaml
  - matching.yaml
  - triton.yaml
  - stores.yaml
  - redis.yaml
  - scaling.yaml
  - network.yaml
components: [../common]
configMapGenerator:
  - {name: settings, envs: [settings.env]}

# A workload's role says which secrets it gets and, in network.yaml, what it may reach.
patches:
  - {path: patches/settings.yaml, target: {labelSelector: "role in (engine, matcher, stage, migration)"}}
  - {path: patches/server.yaml, target: {labelSelector: "role in (engine, matcher, stage)"}}
  - {path: patches/store-secrets.yaml, target: {labelSelector: "role in (engine, matcher, migration)"}}
  - {path: patches/redis-secret.yaml, target: {labelSelector: role=engine}}

replacements:
  - source: {kind: ConfigMap, name: settings, fieldPath: data.IRISDEX_MATCHERS}
    targets: [{select: {kind: StatefulSet, name: matching}, fieldPaths: [spec.replicas]}]
