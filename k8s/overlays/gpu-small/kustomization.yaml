# For GPUs of 16 to 24 GB.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lecture-ingest
resources: [../gpu]
configMapGenerator:
  - name: lecture-ingest
    behavior: merge
    literals: [LECTURE_INGEST_PROFILE=gpu-small]
patches:
  - target: { kind: Deployment, name: lecture-ingest-sidecar }
    patch: |
      - { op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 12Gi }
      - { op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 24Gi }
