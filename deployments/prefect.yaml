# What `chelate deploy` registers, for teams that deploy with the stock command. In a workspace:
#
#   CHELATE_NAME=my-study CHELATE_POOL=chelate prefect deploy --all --prefect-file THIS_FILE
#
# Schedules go under a deployment's `schedules`, since this route does not read `[schedule]`.
name: chelate

# Workers have Chelate installed and share the workspace, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

definitions:
  pool: &pool
    name: "{{ $CHELATE_POOL }}"
  pipeline: &pipeline
    entrypoint: chelate.flows.pipeline:pipeline
    work_pool: *pool

deployments:
  - <<: *pipeline
    name: "{{ $CHELATE_NAME }}"
    parameters: { root: "{{ $PWD }}" }
  - <<: *pipeline
    name: "{{ $CHELATE_NAME }}-ingest"
    parameters: { root: "{{ $PWD }}", stage: ingest }
  - <<: *pipeline
    name: "{{ $CHELATE_NAME }}-analysis"
    parameters: { root: "{{ $PWD }}", stage: analysis }
  - <<: *pipeline
    name: "{{ $CHELATE_NAME }}-gates"
    parameters: { root: "{{ $PWD }}", stage: gates }
  - <<: *pipeline
    name: "{{ $CHELATE_NAME }}-processors"
    parameters: { root: "{{ $PWD }}", stage: processors }
  - name: "{{ $CHELATE_NAME }}-notebook"
    entrypoint: chelate.flows.sweep:notebook
    work_pool: *pool
    parameters: { root: "{{ $PWD }}" }
  - name: "{{ $CHELATE_NAME }}-sweep"
    entrypoint: chelate.flows.sweep:sweep
    work_pool: *pool
    parameters: { root: "{{ $PWD }}" }
