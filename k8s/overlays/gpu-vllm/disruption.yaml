apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lecture-ingest-vllm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: vllm
