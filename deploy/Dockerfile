# The images of docker-compose.yml and k8s/, for amd64 and arm64. Build from the repository's root:
#   docker build -f deploy/Dockerfile --target irisdex -t irisdex:0.1.0 .

FROM python:3.11.13-slim-bookworm AS base
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /tmp --no-create-home irisdex \
    && install -d -o irisdex -g irisdex /data /ledger /models /downloads \
        /secrets/admin /secrets/cluster /secrets/master /secrets/minio /secrets/postgres /secrets/redis
COPY deploy/bin /usr/local/bin

FROM base AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/irisdex UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
RUN python -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --extra cluster --extra keye --no-install-project --no-build
COPY LICENSE README.md ./
COPY services services
RUN /opt/uv/bin/uv sync --frozen --no-dev --extra cluster --extra keye --no-editable

FROM build AS build-trainer
RUN /opt/uv/bin/uv sync --frozen --no-dev --extra cluster --extra train --no-editable

FROM base AS runtime
# The kernels are compiled for the CPU that they run on, and /tmp is the only place to write.
ENV PATH=/opt/irisdex/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba HF_HOME=/downloads XDG_DATA_HOME=/ledger
USER 10001:10001
ENTRYPOINT ["irisdex"]

FROM runtime AS trainer
COPY --from=build-trainer /opt/irisdex /opt/irisdex

FROM runtime AS irisdex
COPY --from=build /opt/irisdex /opt/irisdex
