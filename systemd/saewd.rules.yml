# Prometheus alerts for saewd. List this file under rule_files.
groups:
  - name: saewd
    rules:
      - alert: SaewdStorageFailing
        expr: saewd_storage_failing == 1
        annotations:
          summary: Writes are being refused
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
      - alert: SaewdModelWorse
        expr: increase(saewd_model_setbacks_total[30m]) > 0
        annotations:
          summary: A model's loss rose far above its baseline
