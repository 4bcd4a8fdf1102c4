ARG BASE=python:3.12-slim

FROM ${BASE} AS base
# numba keys its cache by the CPU's model and features. Code for a generic CPU loads and runs on every machine.
ENV PATH=/opt/gainwood/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_DIR=/opt/kernels

FROM base AS dependencies
# requirements-cluster.txt adds Dask.
ARG REQUIREMENTS=requirements.txt
COPY ${REQUIREMENTS} requirements.txt
RUN python -m venv /opt/gainwood && pip install --no-cache-dir --no-deps --requirement requirements.txt

FROM dependencies AS build
COPY . /source
# numba passes over a cache that it cannot write to. Group 0 admits the user ids that a cluster assigns.
RUN pip install --no-cache-dir --no-deps /source && pip check && gainwood compile && chmod -R g=u /opt/kernels

FROM base
RUN useradd --uid 10001 --gid 0 --no-create-home --shell /usr/sbin/nologin gainwood \
    && install --directory --owner 10001 --group 0 --mode 770 /data
COPY --from=build /opt/gainwood /opt/gainwood
COPY --from=build --chown=10001:0 /opt/kernels /opt/kernels
# Beyond loopback the service asks for a key, and makes one if none is set.
ENV GAINWOOD_HOST=0.0.0.0 \
    GAINWOOD_PORT=8000 \
    GAINWOOD_DATA_DIR=/data
USER 10001:0
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['GAINWOOD_PORT'])); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["gainwood"]
CMD ["serve"]
