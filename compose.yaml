# Two instances behind a sticky proxy. docs/deployment.md says what .env must hold.
name: melmastoon

x-melmastoon: &melmastoon
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    APP_HOST: 0.0.0.0
    APP_PORT: 3000
    MELMASTOON_SECRET_KEY: ${MELMASTOON_SECRET_KEY:?set it in .env}
    DATABASE_URL: postgresql://melmastoon:${POSTGRES_PASSWORD:?set it in .env}@postgres/melmastoon
    REDIS_URL: redis://redis
    RABBITMQ_HOST: rabbitmq
    RABBITMQ_USERNAME: melmastoon
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_started}
    redis: {condition: service_started}

services:
  gateway-1: *melmastoon
  gateway-2: *melmastoon
  agent:
    <<: *melmastoon
    command: agent
    healthcheck: {disable: true}
  proxy:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:3000:8080"]
    configs: [{source: proxy, target: /etc/nginx/conf.d/default.conf}]
    depends_on: [gateway-1, gateway-2]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: melmastoon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U melmastoon, interval: 2s, retries: 30}
  rabbitmq:
    image: rabbitmq:4
    restart: unless-stopped
    hostname: rabbitmq # It keeps its queues under this name.
    environment:
      RABBITMQ_DEFAULT_USER: melmastoon
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in .env}
    volumes: [rabbitmq:/var/lib/rabbitmq]
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

configs:
  proxy:
    content: |
      resolver 127.0.0.11 valid=5s;
      map $$http_upgrade $$connection_upgrade { default upgrade; "" ""; }
      upstream gateways {
        zone gateways 64k;
        hash $$remote_addr consistent;
        server gateway-1:3000 resolve;
        server gateway-2:3000 resolve;
        keepalive 32;
      }
      server {
        listen 8080;
        # Both logs quote the query string, which may hold a token.
        access_log off;
        error_log stderr crit;
        client_max_body_size 25m;
        location / {
          proxy_pass http://gateways;
          proxy_http_version 1.1;
          proxy_set_header Host $$http_host;
          proxy_set_header Upgrade $$http_upgrade;
          proxy_set_header Connection $$connection_upgrade;
          proxy_buffering off;
          proxy_read_timeout 300s;
        }
      }

volumes:
  postgres:
  rabbitmq:
