# docker build -f deploy/service.Dockerfile -t lecture-ingest .
FROM python:3.11-slim-bookworm
# Carlito and Liberation have the widths of Office's fonts, so lines break where they did for the author.
RUN apt-get update && apt-get install --yes --no-install-recommends \
    libreoffice-impress libreoffice-writer libreoffice-math \
    fonts-crosextra-carlito fonts-liberation fonts-dejavu-core && rm -r /var/lib/apt/lists
RUN pip install --no-cache-dir 'uv~=0.14.0' && useradd --uid 10001 ingest && install -d -o ingest /data
COPY . /source
RUN uv pip install --system --no-cache --compile-bytecode --constraints /source/constraints.txt '/source[youtube]'
ENV LECTURE_INGEST_DATA=/data HOME=/tmp
USER 10001
ENTRYPOINT ["lecture-ingest"]
CMD ["serve", "--host", "0.0.0.0"]
