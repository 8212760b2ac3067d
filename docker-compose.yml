# PostgreSQL, the migration, the API and a worker. Both secrets come from .env: see docs/operations.md.
name: cellfix

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local # rotates

x-environment: &environment
  CELLFIX_DATABASE_URL: postgresql://cellfix@postgres/cellfix
  # Beside the URL, where a password needs no escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env, for example to the output of openssl rand -hex 24}
  # Passed on from .env where it sets them.
  CELLFIX_ACCESS_LOG:
  CELLFIX_CHILD_PROCESSES:
  CELLFIX_CONNECT_TIMEOUT_S:
  CELLFIX_JOB_TRIES:
  CELLFIX_MAX_UPLOAD_MB:
  CELLFIX_MODEL_CACHE_MB:
  CELLFIX_REFRESH_INTERVAL_S:
  CELLFIX_TILE_ATTRIBUTION:
  CELLFIX_TILE_URL:
  CELLFIX_WORKER_TIMEOUT_S:

x-cellfix: &cellfix
  <<: *confined
  init: true
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_USER: cellfix
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image first sets up the database, only its socket answers.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cellfix]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *cellfix
    build: &api-image {context: ., dockerfile: docker/Dockerfile, target: api}
    command: [cellfix, migrate]
    environment: *environment
    restart: "no"
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *cellfix
    build: *api-image
    command: [cellfix, api, --host, 0.0.0.0, --port, "8000", --workers, "${API_PROCESSES:-2}"]
    environment:
      <<: *environment
      CELLFIX_ADMIN_KEY: ${CELLFIX_ADMIN_KEY:?set CELLFIX_ADMIN_KEY in .env, for example to the output of openssl rand -hex 24}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    stop_grace_period: 40s

  worker:
    <<: *cellfix
    build: {context: ., dockerfile: docker/Dockerfile, target: worker}
    command: [cellfix, worker]
    environment: *environment

volumes:
  postgres:
