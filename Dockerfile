FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv /opt/foreslide && /opt/foreslide/bin/pip install -r requirements.txt
COPY pyproject.toml setup.py MANIFEST.in LICENSE README.md package.json package-lock.json ./
COPY app app
COPY filters filters
COPY static static
RUN /opt/foreslide/bin/pip install --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/foreslide /opt/foreslide
# Numba keeps the compiled filter here, since the install is read-only and the user has no home.
RUN install -d -o 10001 -g 10001 /var/cache/foreslide
VOLUME /var/cache/foreslide
ENV PATH=/opt/foreslide/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/foreslide \
    OPENBLAS_NUM_THREADS=1 \
    FORESLIDE_HOST=0.0.0.0 \
    FORESLIDE_PORT=8000 \
    FORESLIDE_LOG_FORMAT=json
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['FORESLIDE_PORT']); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["foreslide"]
CMD ["serve"]
