# stackstudy as a team's service. docs/service.md explains it; .env.example lists what to set.
name: stackstudy

# The mlflow service builds the one image, so that `up --build` renews it for `study` too, which `up` does not start.
x-stackstudy: &stackstudy
  image: stackstudy:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-checks: &checks
  interval: 10s
  timeout: 5s
  retries: 5
  start_period: 60s

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=mlflow]

  mlflow:
    <<: *stackstudy
    build: .
    restart: unless-stopped
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
      - --artifacts-destination=/srv/artifacts
    environment:
      # The driver takes the password from PGPASSWORD, so it is in no address and needs no escaping.
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres:5432/mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?set it in .env}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in .env}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
    configs:
      - source: mlflow-auth
        target: /etc/mlflow-auth.ini
    volumes: ["artifacts:/srv/artifacts"]
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    networks: [database, tracking]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  # Dask runs the code of anyone who can reach it, so it publishes nothing and its network has no way out.
  scheduler:
    <<: *stackstudy
    restart: unless-stopped
    command: [dask, scheduler, --host=0.0.0.0, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    networks: [dask]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  worker:
    <<: *stackstudy
    restart: unless-stopped
    # Trials run in child processes, which the worker replaces itself and Dask's memory limit would not count.
    command:
      - dask
      - worker
      - tcp://scheduler:8786
      - --nthreads=1
      - --no-nanny
      - --memory-limit=0
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8790
    deploy:
      replicas: ${WORKERS:-2}
    networks: [dask]
    depends_on:
      scheduler: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]

  # docker compose run --rm study run /tables/patients.csv --target outcome --scheduler scheduler:8786
  study:
    <<: *stackstudy
    profiles: [study]
    entrypoint: [stackstudy]
    command: [--help]
    environment:
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?set it in .env}
    volumes:
      - ${TABLES_FOLDER:-../tables}:/tables:ro
      - home:/home/stackstudy  # reports, and results that wait for the server
    networks: [tracking, dask]
    depends_on:
      mlflow: {condition: service_healthy}
      scheduler: {condition: service_healthy}

configs:
  mlflow-auth:
    # Without the cache, each of a trial's five requests pays for hashing the password.
    content: |
      [mlflow]
      database_uri = postgresql+psycopg2://mlflow@postgres:5432/mlflow
      admin_username = admin
      default_permission = NO_PERMISSIONS
      auth_cache_ttl_seconds = 60

networks:
  database: {internal: true}
  dask: {internal: true}
  tracking: {}

volumes:
  database:
  artifacts:
  home:
