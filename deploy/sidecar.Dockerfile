# docker build -f deploy/sidecar.Dockerfile --target cpu -t lecture-ingest-sidecar:cpu .
# docker build -f deploy/sidecar.Dockerfile --target gpu -t lecture-ingest-sidecar:gpu .

# Triton 2.53 on Python 3.12: the nearest to the tested wheel's 2.51 with a Python that we support.
ARG TRITON_IMAGE=nvcr.io/nvidia/tritonserver:24.12-py3

FROM ${TRITON_IMAGE} AS gpu
# The vision model's fast kernels are compiled when it loads, with gcc and Python's headers.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /venv && /venv/bin/pip install --no-cache-dir 'uv~=0.14.0' \
    && useradd --uid 10001 ingest && install -d -o ingest /data /models
COPY . /source
RUN /venv/bin/uv pip install --python /venv/bin/python --no-cache --compile-bytecode \
    --constraints /source/constraints.txt '/source[models]'
ENV PATH=/venv/bin:$PATH TRITON_HOME=/opt/tritonserver LECTURE_INGEST_DATA=/data HF_HOME=/models HOME=/tmp
USER 10001
# A restarted Triton leaves processes that only an init reaps.
ENTRYPOINT ["tini", "--", "lecture-ingest"]
CMD ["sidecar"]

FROM python:3.11-slim-bookworm AS cpu
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir 'uv~=0.14.0' && useradd --uid 10001 ingest && install -d -o ingest /data /models
COPY . /source
RUN uv pip install --system --no-cache --compile-bytecode --torch-backend cpu \
    --constraints /source/constraints.txt '/source[sidecar]'
ENV LECTURE_INGEST_DATA=/data HF_HOME=/models HOME=/tmp
USER 10001
ENTRYPOINT ["tini", "--", "lecture-ingest"]
CMD ["sidecar"]
