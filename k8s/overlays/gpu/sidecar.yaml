apiVersion: apps/v1
kind: Deployment
metadata:
  name: lecture-ingest-sidecar
spec:
  strategy: # an upgrade must not wait for a spare GPU
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: main
          resources: # the profile `gpu` needs a GPU of 40 GB
            requests: { cpu: "4", memory: 24Gi }
            limits: { memory: 48Gi, nvidia.com/gpu: 1 }
