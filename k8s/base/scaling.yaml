apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ingest}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ingest}
  minReplicas: 2
  maxReplicas: 16
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: segmentation}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: segmentation}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: localization}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: localization}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: encoding}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: encoding}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 1
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: triton}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: triton}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gateway}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ingest}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: ingest}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: segmentation}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: segmentation}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: localization}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: localization}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: encoding}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: encoding}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: triton}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: triton}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: matching}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: matching}}}
