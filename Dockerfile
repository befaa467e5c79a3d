# Any image whose python3 is 3.11 or newer and has venv will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
# Two environments, so that pip and setuptools stay out of the one that ships.
RUN python3 -m venv /opt/build \
 && python3 -m venv --without-pip /opt/pg-queue-exporter \
 && /opt/build/bin/pip install setuptools==84.2.1
COPY requirements.txt ./
RUN /opt/build/bin/pip --python /opt/pg-queue-exporter/bin/python \
    install --no-deps --only-binary :all: --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY exporter exporter
COPY docs/runbooks.md docs/
# With --no-index, a dependency that requirements.txt does not pin fails the build.
RUN /opt/build/bin/pip wheel --no-deps --no-build-isolation --wheel-dir dist . \
 && /opt/build/bin/pip --python /opt/pg-queue-exporter/bin/python install --no-index dist/*.whl
COPY deploy/healthcheck.py /opt/pg-queue-exporter/
RUN chmod -R a+rX /opt/pg-queue-exporter

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="pg-queue-exporter" \
      org.opencontainers.image.description="Prometheus exporter for PostgreSQL job queues and LISTEN/NOTIFY"
COPY --from=build /opt/pg-queue-exporter /opt/pg-queue-exporter
ENV PATH=/opt/pg-queue-exporter/bin:$PATH \
    HEALTHCHECK_URL=http://127.0.0.1:10187/-/healthy
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65534:65534
EXPOSE 10187
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s \
    CMD ["python", "/opt/pg-queue-exporter/healthcheck.py"]
ENTRYPOINT ["pg-queue-exporter"]
