# Prometheus alerts for saewd. List this file under rule_files.
groups:
  - name: saewd
    rules:
      # A dead target's own series vanish, so it is known by its job's name or by its past.
      - alert: SaewdDown
        expr: >-
          up{job="saewd"} == 0
          or (up == 0 and on (job, instance) last_over_time(saewd_uptime_seconds[1w]))
        for: 1m
        annotations:
          summary: The daemon does not answer
      - alert: SaewdStorageFailing
        expr: saewd_storage_failing == 1
        annotations:
          summary: Writes are being refused
      - alert: SaewdStandbyBehind
        expr: saewd_standby_lag_seconds > 30
        annotations:
          summary: A standby is far behind its primary, or has lost it
      - alert: SaewdStandbysMissing
        expr: saewd_primary == 1 and saewd_standbys < saewd_min_standbys
        for: 1m
        annotations:
          summary: Writes fail for want of standbys
      - alert: SaewdSnapshotsFailing
        expr: saewd_snapshot_failing == 1
        for: 5m
        annotations:
          summary: Snapshots fail, so the journal will fill the disk
      - alert: SaewdModelSetAside
        expr: saewd_models_set_aside > 0
        annotations:
          summary: A model crashed the daemon and is set aside
      - alert: SaewdMemoryLow
        expr: saewd_memory_bytes / saewd_memory_limit_bytes > 0.9
        annotations:
          summary: The memory budget is nearly spent
      - alert: SaewdMemorySpent
        expr: increase(saewd_memory_refusals_total[10m]) > 0
        annotations:
          summary: Requests are being refused for want of memory
      - alert: SaewdStreamQuiet
        expr: rate(saewd_model_examples_total[10m]) == 0
        annotations:
          summary: A model has learned nothing for ten minutes
      # A rollback lowers the count, which increase() would take for a reset and new setbacks.
      - alert: SaewdModelWorse
        expr: saewd_model_setbacks_total > min_over_time(saewd_model_setbacks_total[30m])
        annotations:
          summary: A model's loss rose far above its baseline
      - alert: SaewdModelWorseThanConstant
        expr: saewd_model_worse_than_constant == 1
        for: 5m
        annotations:
          summary: A model's published estimate predicts worse than a constant
