# Triton for the Xavier NX on JetPack 5.1.2, for which NVIDIA publishes an archive and no image.

FROM nvcr.io/nvidia/l4t-jetpack:r35.4.1
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libarchive13 libb64-0d libomp5 libopenblas0 libre2-5 libssl1.1 \
    && rm -r /var/lib/apt/lists
RUN curl --fail --location --output /tmp/triton.tgz \
        https://github.com/triton-inference-server/server/releases/download/v2.35.0/tritonserver2.35.0-jetpack5.1.2-update-1.tgz \
    && tar --extract --file /tmp/triton.tgz --directory /opt --no-same-owner \
    && rm /tmp/triton.tgz \
    && test -x /opt/tritonserver/bin/tritonserver
ENV PATH=/opt/tritonserver/bin:$PATH LD_LIBRARY_PATH=/opt/tritonserver/lib:$LD_LIBRARY_PATH
USER 10001:10001
