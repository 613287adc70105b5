# Any Debian or Ubuntu image whose `python` is 3.11 or later, with venv.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY deploy/requirements-serve.txt ./
RUN python -m venv /opt/foreslide && /opt/foreslide/bin/pip install --no-deps -r requirements-serve.txt
COPY pyproject.toml setup.py MANIFEST.in LICENSE README.md package.json package-lock.json ./
COPY app app
COPY filters filters
COPY static static
RUN /opt/foreslide/bin/pip install --no-deps .
# Into the install itself, for any processor, so that no container ever compiles the filter.
RUN /opt/foreslide/bin/python -I -m foreslide.app.prediction.compiler --portable

FROM ${BASE_IMAGE} AS installed
COPY --from=build /opt/foreslide /opt/foreslide
RUN install -d -o 10001 -g 10001 /var/cache/foreslide /var/lib/foreslide /var/lib/foreslide/models
ENV PATH=/opt/foreslide/bin:$PATH OPENBLAS_NUM_THREADS=1
ENTRYPOINT ["foreslide"]

# `train` and `evaluate`, with the libraries that the serving image leaves out.
FROM installed AS train
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir --disable-pip-version-check --no-deps -r /tmp/requirements.txt
ENV MPLCONFIGDIR=/tmp/matplotlib
WORKDIR /var/lib/foreslide
USER 10001:10001

FROM installed AS serve
# What may be lost, and what must be kept: annotations, recordings and models.
VOLUME /var/cache/foreslide /var/lib/foreslide
ENV TMPDIR=/var/cache/foreslide \
    XDG_CACHE_HOME=/var/cache \
    FORESLIDE_DATA=/var/lib/foreslide \
    FORESLIDE_HOST=0.0.0.0 \
    FORESLIDE_PORT=8000 \
    FORESLIDE_LOG_FORMAT=json
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['FORESLIDE_PORT']); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
CMD ["serve"]
