FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
ENV PIP_NO_CACHE_DIR=1
WORKDIR /source
# A build sees no GPU, so PyTorch's is that for the CPU. TORCH_INDEX=pip gives the one for NVIDIA's.
ARG TORCH_INDEX=
COPY constraints.txt .
COPY scripts/packages.py scripts/
RUN python -m venv /opt/rldeck && /opt/rldeck/bin/python scripts/packages.py
ARG EXTRAS=s3,notify
COPY . .
RUN /opt/rldeck/bin/pip install --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
# What OpenCV and MuJoCo need to render without a display.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libosmesa6 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home rldeck \
    && install --directory --owner rldeck /data /artifacts
COPY --from=build /opt/rldeck /opt/rldeck
ENV PATH=/opt/rldeck/bin:$PATH RLDECK_DATA_DIR=/data RLDECK_LOG_FORMAT=json
USER 10001
WORKDIR /home/rldeck
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/api/v1/health', timeout=5)"]
ENTRYPOINT ["rldeck"]
CMD ["up", "--host", "0.0.0.0"]
