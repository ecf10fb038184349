# Like the sidecars, by our backlog: vLLM's own queue holds only what the workers send ahead.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: lecture-ingest-vllm
spec:
  scaleTargetRef: { name: lecture-ingest-vllm }
  minReplicaCount: 1
  maxReplicaCount: 8
  pollingInterval: 15
  fallback: { failureThreshold: 4, replicas: 1, behavior: currentReplicasIfHigher }
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: { stabilizationWindowSeconds: 300 }
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: 0.2 * max(lecture_ingest_backlog_pages) # seconds to describe and summarise one; assumed
        threshold: "300"
        ignoreNullValues: "false"
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: min_over_time(max(lecture_ingest_jobs{state="RUNNING"})[10m:15s])
        threshold: "4"
        ignoreNullValues: "false"
