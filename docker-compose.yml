# A site, its database and broker, and workers. docs/deployment.md says what goes into .env.
name: trocar

x-trocar: &trocar
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment: &environment
    TROCAR_DATA: /data
    TROCAR_SECRET_KEY: ${TROCAR_SECRET_KEY:?put a long random text in .env}
    DATABASE_URL: postgresql://trocar@postgres:5432/trocar
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a long random text in .env} # not in the URL, so it needs no escaping
    REDIS_URL: redis://redis:6379/0
    TROCAR_URL: ${TROCAR_URL:-http://localhost:${TROCAR_PORT:-8000}}
    TROCAR_HOSTS: ${TROCAR_HOSTS:-}
    TROCAR_PROXIES: # a variable with no value is passed on only if it is set
    TROCAR_RATE_LIMIT:
    TROCAR_CLIENT_TIMEOUT_S:
    TROCAR_SILENCE_S:
    TROCAR_S3_URL:
    TROCAR_S3_ENDPOINT:
    TROCAR_S3_REGION:
    TROCAR_S3_KEY_ID:
    TROCAR_S3_SECRET:
    TROCAR_S3_MACHINE_ROLE:
    HF_HOME: /data/encoders

x-worker: &worker
  <<: *trocar
  shm_size: 2gb # training passes batches between processes there, and Docker's default is 64 MB
  healthcheck:
    test: [CMD-SHELL, "find /tmp/pulse -mmin -1 | grep -q ."]
    interval: 30s
    start_period: 2m

services:
  site:
    <<: *trocar
    command: [trocar, serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${TROCAR_BIND:-127.0.0.1}:${TROCAR_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)
      interval: 30s
      start_period: 2m

  worker:
    <<: *worker
    command: [trocar, worker, --pulse, /tmp/pulse]
    environment:
      <<: *environment
      TROCAR_QUEUES: ${TROCAR_CPU_QUEUES:-}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [trocar, worker, --pulse, /tmp/pulse, --queue, analysis, --queue, training]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility, video] # video is NVDEC and NVENC

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300] # the site's 128 requests, and up to 20 for each worker
    restart: unless-stopped
    environment:
      POSTGRES_USER: trocar
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a long random text in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trocar] # by TCP, which is closed during the first setup
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7.0
    command: [redis-server, --save, ""] # the database holds every job, so no message needs saving
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  database:
