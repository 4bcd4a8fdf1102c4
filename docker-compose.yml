# docker compose up                     serves at http://localhost:8000 and prints the key, once
# docker compose up --scale worker=3    trains on three workers
# GAINWOOD_SOURCES=/srv/tables docker compose --profile cluster up --scale worker=0 --scale dask-worker=4
#                                       offers the Parquet files in that folder, and trains large ones on Dask
name: gainwood

x-gainwood: &gainwood
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # Longer than shutdown_timeout_seconds.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    db:
      condition: service_healthy

x-database-url: &database-url postgresql://gainwood@/gainwood?host=/var/run/postgresql

# Without GAINWOOD_SOURCES an empty volume is mounted, and nothing is offered.
x-sources: &sources ${GAINWOOD_SOURCES:+/sources}
x-sources-mount: &sources-mount ${GAINWOOD_SOURCES:-no-sources}:/sources:ro

x-cluster: &cluster
  <<: *gainwood
  profiles: [cluster]
  build:
    context: .
    args:
      REQUIREMENTS: requirements-cluster.txt
  networks: [cluster]
  depends_on:
    certificate:
      condition: service_completed_successfully
  volumes:
    - certificate:/certificate:ro
    - *sources-mount
  healthcheck:
    disable: true

services:
  # The database has no network, and so needs no password: only containers that mount its socket reach it.
  db:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    network_mode: none
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: gainwood
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Not by the socket, where the server that only sets up a new database answers too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gainwood]
      interval: 2s
      start_period: 60s

  api:
    <<: *gainwood
    command: [serve, --no-worker]
    environment:
      GAINWOOD_DATABASE_URL: *database-url
      GAINWOOD_ADMIN_KEY: ${GAINWOOD_ADMIN_KEY:-}
      GAINWOOD_PREDICT_KEY: ${GAINWOOD_PREDICT_KEY:-}
      GAINWOOD_PROCESSES: ${GAINWOOD_PROCESSES:-}
      GAINWOOD_SOURCES: *sources
    ports:
      - 127.0.0.1:${GAINWOOD_PORT:-8000}:8000
    volumes:
      - uploads:/data
      - socket:/var/run/postgresql
      - *sources-mount
    # The image's own health check asks /ready.

  worker:
    <<: *gainwood
    command: [worker]
    network_mode: none
    environment:
      GAINWOOD_DATABASE_URL: *database-url
      GAINWOOD_SOURCES: *sources
    volumes:
      - socket:/var/run/postgresql
      - *sources-mount
    healthcheck: &worker-health
      # A worker touches this file every two seconds while it reaches the database.
      test: [CMD-SHELL, 'find "$$GAINWOOD_DATA_DIR/run" -name ready-worker -mmin -1 | grep -q .']
      interval: 10s
      start_period: 60s

  # It takes the place of `worker`, and hands the tasks of large trainings to the scheduler.
  cluster-worker:
    <<: *cluster
    command: [worker]
    depends_on:
      db:
        condition: service_healthy
      scheduler:
        condition: service_started
    environment:
      GAINWOOD_DATABASE_URL: *database-url
      GAINWOOD_SOURCES: *sources
      GAINWOOD_CLUSTER: tls://scheduler:8786
      GAINWOOD_CLUSTER_CA_FILE: /certificate/cluster.pem
      GAINWOOD_CLUSTER_CERTIFICATE_FILE: /certificate/cluster.pem
      GAINWOOD_CLUSTER_KEY_FILE: /certificate/cluster.key
    volumes:
      - socket:/var/run/postgresql
      - certificate:/certificate:ro
      - *sources-mount
    healthcheck: *worker-health

  # Dask's HTTP server has no TLS, and cannot be turned off. So it is kept on each container's own loopback.
  scheduler:
    <<: *cluster
    entrypoint: [dask]
    command: >-
      scheduler --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certificate/cluster.pem --tls-cert /certificate/cluster.pem --tls-key /certificate/cluster.key

  dask-worker:
    <<: *cluster
    entrypoint: [dask]
    command: >-
      worker tls://scheduler:8786 --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certificate/cluster.pem --tls-cert /certificate/cluster.pem --tls-key /certificate/cluster.key
    environment:
      DASK_TEMPORARY_DIRECTORY: /data
      DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED: "False"  # Only the dashboard needs it.

  # Made once. It is its own authority, so only those who mount it can join the cluster.
  certificate:
    <<: *cluster
    restart: "no"
    depends_on: {}
    entrypoint: [sh, -c]
    command:
      - >-
        test -f cluster.pem || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650
        -subj /CN=gainwood-cluster -keyout cluster.key -out cluster.pem
    volumes:
      - certificate:/data

networks:
  cluster:
    internal: true

volumes:
  certificate:
  database:
  no-sources:
  socket:
  uploads:
