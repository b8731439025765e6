# Make the two password files and the inbox first: see docs/deployment.md.
name: pomarium

x-image: &image
  build:
    context: .
    args:
      DEVICE: ${DEVICE:-cpu}
      TORCH_INDEX: ${TORCH_INDEX:-}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  pomarium:
    <<: *image
    ports:
      - ${LISTEN:-127.0.0.1}:8501:8501
    networks: [default, cluster]
    env_file:
      - path: .env # any other POMARIUM_ settings
        required: false
    environment:
      POMARIUM_ADMIN_PASSWORD_FILE: /run/secrets/admin_password
      POMARIUM_CLUSTER: tcp://scheduler:8786
      POMARIUM_DATABASE_URL: postgresql://pomarium@/pomarium?host=/var/run/postgresql
    secrets: [admin_password]
    volumes:
      - records:/data
      - socket:/var/run/postgresql
      - ./inbox:/data/inbox
    stop_grace_period: 30s
    depends_on:
      database:
        condition: service_healthy
      worker:
        condition: service_started

  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none # Its socket is the one way in, so no address holds a password.
    environment:
      POSTGRES_USER: pomarium
      POSTGRES_PASSWORD_FILE: /run/secrets/database_password
    secrets: [database_password]
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Not by the socket, which already answers while the database is being made.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pomarium]
      interval: 5s
      start_period: 2m

  scheduler:
    <<: *image
    entrypoint: [dask, scheduler]
    networks: [cluster]
    healthcheck:
      disable: true

  worker:
    <<: *image
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads, "2"]
    networks: [cluster]
    healthcheck:
      disable: true
    depends_on: [scheduler]

networks:
  cluster:
    internal: true # Dask runs any code that it is sent, and has no login.

secrets:
  admin_password:
    file: .secrets/admin_password
  database_password:
    file: .secrets/database_password

volumes:
  database:
  records:
  socket:
