#!/bin/sh
# A team's Prefect server: PostgreSQL behind it, and a password in front. See docs/deployment.md.
set -eu

: "${PREFECT_SERVER_DATABASE_CONNECTION_URL:?set it to postgresql+asyncpg://USER:PASSWORD@HOST/DATABASE}"
# Whoever can start a deployment run can run code on every worker.
: "${PREFECT_SERVER_API_AUTH_STRING:?set it to USER:PASSWORD}"
: "${CHELATE_SERVER_URL:?set it to the address that people will use, such as https://prefect.lab.example}"

export PREFECT_SERVER_CORS_ALLOWED_ORIGINS="$CHELATE_SERVER_URL"
export PREFECT_SERVER_UI_API_URL=/api
export PREFECT_UI_STATIC_DIRECTORY="${PREFECT_HOME:-$HOME/.prefect}/ui"
export PREFECT_SERVER_ANALYTICS_ENABLED=false
export PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false
# One at a time, the recorder falls behind a sweep or a long notebook.
export PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE=500
export PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL=1

# The password travels in the clear, so only a proxy that adds TLS should reach this port.
exec prefect server start --host 127.0.0.1 --port "${CHELATE_SERVER_PORT:-4200}"
