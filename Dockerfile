# Any image with Python 3.14 and its venv module will do.
ARG BASE_IMAGE=python:3.14-slim
FROM ${BASE_IMAGE}

# GPU=1 adds NVIDIA's CUDA libraries; then run with --gpus all.
ARG GPU=0
# HEIC=1 adds the decoder for HEIC photos.
ARG HEIC=0

COPY setup.py pyproject.toml README.md LICENSE /src/
COPY configs /src/configs
COPY mmnmt_tf /src/mmnmt_tf
# Any user may write the volumes, so that `docker run --user` works too.
RUN python3.14 -m venv /opt/mmnmt \
    && extras=serve && if [ "$GPU" = 1 ]; then extras=$extras,gpu; fi \
    && if [ "$HEIC" = 1 ]; then extras=$extras,heic; fi \
    && /opt/mmnmt/bin/pip install --no-cache-dir "/src[$extras]" \
    && rm -r /src \
    && useradd --uid 1000 --no-create-home --home-dir /cache mmnmt \
    && install -d -m 1777 /data /runs /cache

ENV PATH=/opt/mmnmt/bin:$PATH HOME=/cache USER=mmnmt PYTHONUNBUFFERED=1 \
    MMNMT_DATA=/data MMNMT_CACHE=/cache/mmnmt MMNMT_CONTAINER=1
USER 1000
# So that the default, runs/<config name>, lands in the volume.
WORKDIR /
VOLUME ["/data", "/runs", "/cache"]
EXPOSE 8501
ENTRYPOINT ["mmnmt"]
CMD ["--help"]
