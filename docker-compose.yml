# docker compose up                     serves at http://localhost:8000 and prints the key, once
# docker compose up --scale worker=3    trains on three workers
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
    ports:
      - 127.0.0.1:${GAINWOOD_PORT:-8000}:8000
    volumes:
      - uploads:/data
      - socket:/var/run/postgresql
    # The image's own health check asks /ready.

  worker:
    <<: *gainwood
    command: [worker]
    network_mode: none
    environment:
      GAINWOOD_DATABASE_URL: *database-url
    volumes:
      - socket:/var/run/postgresql
    healthcheck:
      # A worker touches this file every two seconds while it reaches the database.
      test: [CMD-SHELL, 'find "$$GAINWOOD_DATA_DIR/run" -name ready-worker -mmin -1 | grep -q .']
      interval: 10s
      start_period: 60s

volumes:
  database:
  socket:
  uploads:
