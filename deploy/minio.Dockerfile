# MinIO no longer publishes images. This is conda-forge's build, which is the one that the tests run.

FROM mambaorg/micromamba:2.3.2 AS download
RUN micromamba create --yes --prefix /tmp/minio --override-channels --channel conda-forge minio-server=2025.01.20.14.49.07

FROM debian:12.11-slim
RUN install -d -o 10001 -g 10001 /data
COPY deploy/bin/is-ready /usr/local/bin/
COPY --from=download /tmp/minio/bin/minio /usr/local/bin/
ENV HOME=/tmp
USER 10001:10001
ENTRYPOINT ["minio"]
