# vLLM describes and summarises. The sidecars load the other models, for which a GPU of 16 GB is enough.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lecture-ingest
labels:
  - pairs: { app.kubernetes.io/name: lecture-ingest }
    includeSelectors: true
resources: [../gpu-small, vllm.yaml, scaling.yaml, disruption.yaml, network.yaml]
configMapGenerator:
  - name: lecture-ingest
    behavior: merge
    files: [LECTURE_INGEST_DESCRIBE_ENDPOINT=describe-endpoint.json]
    literals:
      - LECTURE_INGEST_ENDPOINT_WAIT_SECONDS=21600 # a job waits for a cold vLLM until its deadline
patches:
  - target: { kind: ScaledObject, name: lecture-ingest-sidecar }
    # A page is now only read and embedded there. Both costs are assumed, not measured.
    patch: |
      - op: replace
        path: /spec/triggers/0/metadata/query
        value: 0.05 * max(lecture_ingest_backlog_pages) + 0.005 * max(lecture_ingest_backlog_audio_seconds)
