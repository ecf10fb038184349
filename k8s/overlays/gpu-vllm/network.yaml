apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lecture-ingest-vllm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: vllm
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: worker
      ports: [{ port: https }]
