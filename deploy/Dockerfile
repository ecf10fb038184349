# Build from the repository's root: docker build -f deploy/Dockerfile --target service .
FROM python:3.11-slim-bookworm AS service
RUN pip install --no-cache-dir 'uv~=0.14.0' && useradd --uid 10001 --create-home ingest \
    && install -d -o ingest /data /models
COPY pyproject.toml constraints.txt README.md /source/
COPY protos /source/protos
COPY inference_sidecar /source/inference_sidecar
COPY ingest_service /source/ingest_service
RUN uv pip install --system --no-cache --compile-bytecode --constraints /source/constraints.txt '/source[youtube]'
ENV LECTURE_INGEST_DATA=/data HF_HOME=/models
USER 10001
ENTRYPOINT ["lecture-ingest"]
CMD ["serve", "--host", "0.0.0.0"]

FROM service AS sidecar
USER root
RUN uv pip install --system --no-cache --compile-bytecode --constraints /source/constraints.txt '/source[sidecar]'
USER 10001
CMD ["sidecar"]
