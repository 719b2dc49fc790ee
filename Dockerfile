FROM python:3.13-slim-bookworm AS build
RUN pip install --no-cache-dir uv && python -m venv --without-pip /opt/lorelog
WORKDIR /source
# PyTorch's CPU build is gigabytes smaller. Pass --build-arg TORCH_BACKEND=cu130, or the like, for a GPU.
ARG TORCH_BACKEND=cpu
ENV UV_PYTHON=/opt/lorelog/bin/python UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
COPY constraints.txt ./
RUN uv pip install --torch-backend "$TORCH_BACKEND" -c constraints.txt torch
COPY . .
RUN uv pip install --torch-backend "$TORCH_BACKEND" -c constraints.txt '.[server]'

FROM python:3.13-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /tmp lorelog \
    && install -d -o lorelog -g lorelog /var/cache/lorelog /var/lib/lorelog/audit
COPY --from=build /opt/lorelog /opt/lorelog
ENV PATH=/opt/lorelog/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LORELOG_HOME=/etc/lorelog \
    LORELOG_CACHE=/var/cache/lorelog \
    LORELOG_API_HOST=0.0.0.0 \
    LORELOG_METRICS_HOST=0.0.0.0 \
    HF_HOME=/var/cache/lorelog/huggingface \
    HF_HUB_DISABLE_TELEMETRY=1 \
    ORT_DISABLE_TELEMETRY=1
USER 10001
WORKDIR /tmp
ENTRYPOINT ["lorelog"]
CMD ["--help"]
