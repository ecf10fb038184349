apiVersion: apps/v1
kind: Deployment
metadata:
  name: lecture-ingest-sidecar
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - { name: OMP_NUM_THREADS, value: "2" } # or torch takes a thread for every core of the node
          resources:
            requests: { cpu: "2", memory: 3Gi }
            limits: { memory: 5Gi }
