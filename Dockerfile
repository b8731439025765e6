# docs/deployment.md explains both arguments.
ARG DEVICE=cpu

FROM python:3.11-slim AS cpu

FROM cpu AS cuda
# Triton compiles a small launcher for each kernel when it first runs. Debian keeps no older versions to pin.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

# hadolint ignore=DL3006
FROM ${DEVICE}
ARG TORCH_INDEX=""
COPY constraints.txt /opt/
# In a layer of its own, since it is most of the image and seldom changes. The constraints pin it.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /opt/constraints.txt ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} torch
RUN --mount=target=/source,readwrite pip install --no-cache-dir --constraint /opt/constraints.txt /source \
    && useradd --uid 1000 --create-home grower \
    && install --directory --owner grower --group grower --mode 700 /data

USER 1000:1000
ENV POMARIUM_DATA=/data
WORKDIR /data
VOLUME /data
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501); c.request('GET', '/_stcore/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pomarium"]
CMD ["serve", "--host", "0.0.0.0"]
