# Two images: `api` (also migrates; no torch) and `worker` (torch with its CUDA libraries; runs on a CPU too).
FROM python:3.11-slim-bookworm AS python
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

FROM python AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python AS libraries
COPY docker/requirements.txt /
RUN pip install --no-deps --requirement /requirements.txt
RUN useradd --uid 10001 --create-home cellfix && install --directory --owner cellfix --mode 700 /data
# Scratch space only: with PostgreSQL, all that lasts is in the database. Not the working folder: under
# `docker compose run --user`, looking there for .env would fail.
ENV CELLFIX_DATA_DIR=/data NUMBA_CACHE_DIR=/data/numba

FROM libraries AS worker
COPY docker/requirements-worker.txt /
RUN pip install --no-deps --requirement /requirements-worker.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
# Compiles the hot loops. On another kind of CPU they are compiled again, at first use.
RUN python -P -m app.warm_up
# The worker touches this file whenever a heartbeat reaches the database.
HEALTHCHECK --interval=15s --start-period=30s CMD find "$CELLFIX_DATA_DIR/worker-heartbeat" -mmin -1 | grep -q .
CMD ["cellfix", "worker"]

FROM libraries AS api
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
COPY --from=worker --chown=10001 /data/numba /data/numba
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python", "-P", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
CMD ["cellfix", "api", "--host", "0.0.0.0", "--port", "8000"]
