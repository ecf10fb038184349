# It gets no secret but the sidecars' certificate. KEDA sets the replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lecture-ingest-vllm
  labels:
    app.kubernetes.io/component: vllm
spec:
  strategy: # an upgrade must not wait for a spare GPU
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/component: vllm
  template:
    metadata:
      labels:
        app.kubernetes.io/component: vllm
    spec:
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: # the image's own user, whose files belong to group 0
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 0
        fsGroup: 0
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      affinity:
        nodeAffinity: # not on the sidecars' small GPUs, where NVIDIA's feature discovery labels the nodes
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{ key: nvidia.com/gpu.memory, operator: Gt, values: ["39999"] }]
              - matchExpressions: [{ key: nvidia.com/gpu.memory, operator: DoesNotExist }]
      containers:
        - name: main
          image: vllm/vllm-openai:v0.36.0
          workingDir: /home/vllm
          args:
            - Qwen/Qwen3.5-9B
            - --host=0.0.0.0
            - --port=8000
            - --max-model-len=32768
            - --max-num-seqs=64 # one worker's `concurrency`
            - '--limit-mm-per-prompt={"image": 1, "video": 0}'
            - --generation-config=vllm # no sampling defaults from the checkpoint
            - --shutdown-timeout=60
            - --disable-fastapi-docs
            - --disable-uvicorn-access-log
            # An API key would leave routes such as /invocations open, so every caller needs a certificate.
            - --ssl-cert-reqs=2
            - --ssl-ca-certs=/tls/sidecar/ca.crt
            - --ssl-certfile=/tls/sidecar/tls.crt
            - --ssl-keyfile=/tls/sidecar/tls.key
          env:
            - { name: HOME, value: /home/vllm }
            - { name: HF_HOME, value: /models }
            - { name: VLLM_HOST_IP, value: 127.0.0.1 } # its processes talk to each other in the clear
            - { name: VLLM_NO_USAGE_STATS, value: "1" }
            - { name: HF_HUB_DISABLE_TELEMETRY, value: "1" }
            - { name: DO_NOT_TRACK, value: "1" }
          ports:
            - { name: https, containerPort: 8000 }
          resources:
            requests: { cpu: "4", memory: 24Gi }
            limits: { memory: 48Gi, nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          startupProbe: # half an hour, since the first pod downloads the model
            exec: &health # the kubelet has no certificate to show, and the server's does not name 127.0.0.1
              command:
                - curl
                - --fail
                - --silent
                - --show-error
                - --insecure
                - --cert
                - /tls/sidecar/tls.crt
                - --key
                - /tls/sidecar/tls.key
                - https://127.0.0.1:8000/health
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            exec: *health
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            exec: *health
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # until no node sends new connections here
              sleep: { seconds: 15 }
          volumeMounts:
            - { name: models, mountPath: /models }
            - { name: home, mountPath: /home/vllm }
            - { name: tmp, mountPath: /tmp }
            - { name: shm, mountPath: /dev/shm }
            - { name: sidecar-tls, mountPath: /tls/sidecar, readOnly: true }
      volumes:
        - name: models
          persistentVolumeClaim: { claimName: lecture-ingest-vllm }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: shm
          emptyDir: { medium: Memory, sizeLimit: 2Gi }
        - name: sidecar-tls
          secret: { secretName: lecture-ingest-sidecar-tls, defaultMode: 0440 }
---
# It balances connections, and a worker opens one for each request.
apiVersion: v1
kind: Service
metadata:
  name: lecture-ingest-vllm
spec:
  selector:
    app.kubernetes.io/component: vllm
  ports:
    - { name: https, port: 8000, targetPort: https }
---
# Not the sidecars' cache, whose files belong to another user.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lecture-ingest-vllm
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 30Gi }
