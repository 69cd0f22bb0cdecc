# Set RLDECK_TOKEN, POSTGRES_PASSWORD and REDIS_PASSWORD in .env first. See docs/deployment.md.
x-rldeck: &rldeck
  build:
    context: .
    args: [EXTRAS, TORCH_INDEX]  # taken from .env, where it sets them
  init: true
  restart: unless-stopped
  environment: &stores
    RLDECK_DATABASE_URL: postgresql://rldeck:${POSTGRES_PASSWORD:?choose a password}@postgres/rldeck
    RLDECK_BROKER_URL: redis://:${REDIS_PASSWORD:?choose a password}@redis/0
    RLDECK_ARTIFACTS_URL: /artifacts
  volumes:
    - artifacts:/artifacts
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *rldeck
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *rldeck
    command: [api, --host, 0.0.0.0]
    environment:
      <<: *stores
      RLDECK_TOKEN: ${RLDECK_TOKEN:?choose a token}
      RLDECK_ALLOWED_HOSTS: ${RLDECK_ALLOWED_HOSTS:-}
      RLDECK_NOTIFY: ${RLDECK_NOTIFY:-}
      RLDECK_PUBLIC_URL: ${RLDECK_PUBLIC_URL:-http://127.0.0.1:8000}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *rldeck
    command: [worker, --slots, "${RLDECK_SLOTS:-2}"]
    deploy: {replicas: 2}
    healthcheck: {disable: true}  # it serves no HTTP; /api/v1/workers lists those that are alive
    stop_grace_period: 90s  # runs save their state

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rldeck
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rldeck]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?choose a password}"]

volumes:
  artifacts:
  postgres:
