telemetry:
  enabled: false
nux:
  enabled: false
event_log_storage:
  module: web_analytics_assets.orchestration.history
  class: EventLog
  config:
    base_dir:
      env: DAGSTER_HOME
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
