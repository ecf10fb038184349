apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lecture-ingest
resources: [../../base]
images:
  - { name: lecture-ingest-sidecar, newTag: cpu }
configMapGenerator:
  - name: lecture-ingest
    behavior: merge
    literals: [LECTURE_INGEST_PROFILE=cpu]
patches:
  - path: sidecar.yaml
  - target: { kind: ScaledObject, name: lecture-ingest-sidecar }
    # A sidecar's seconds for a page and for a second of sound, as measured on two cores.
    patch: |
      - op: replace
        path: /spec/triggers/0/metadata/query
        value: >-
          0.05 * max(lecture_ingest_backlog_pages) + 0.03 * max(lecture_ingest_backlog_audio_seconds)
          + sum(lecture_ingest_calls_waiting)
