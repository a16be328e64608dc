# They expect the labels job="irisdex" and service. docs/operations.md says what to do about each.
groups:
  - name: irisdex
    rules:
      - alert: IrisdexProcessDown
        expr: up{job="irisdex"} == 0 or absent(up{job="irisdex"})
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.service }} does not answer."}
      - alert: IrisdexNotReady
        expr: irisdex_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.service }} cannot do its work. Run irisdex doctor."}
      - alert: IrisdexRequestsFail
        expr: >
          sum(rate(irisdex_requests_total{service="gateway", failed="true"}[5m]))
          / sum(rate(irisdex_requests_total{service="gateway"}[5m])) > 0.02
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $value | humanizePercentage }} of the requests fail."}
      - alert: IrisdexSlow
        expr: >
          histogram_quantile(0.95,
          sum by (le) (rate(irisdex_request_seconds_bucket{service="gateway", action=~"identify|verify"}[5m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One search in twenty takes {{ $value | humanizeDuration }} or more."}
      - alert: IrisdexManyRetakes
        expr: >
          sum(rate(irisdex_decisions_total{decision="retake"}[30m])) / sum(rate(irisdex_decisions_total[30m])) > 0.3
          and sum(increase(irisdex_decisions_total[30m])) > 50
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "{{ $value | humanizePercentage }} of the captures are unusable."}
      - alert: IrisdexCallersRefused
        expr: sum(increase(irisdex_requests_total{service="gateway", outcome=~"401|429"}[10m])) > 100
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Many requests have a wrong key, or are past a limit."}
      - alert: IrisdexJobsStuck
        expr: >
          max(irisdex_queued_chunks) > 0
          unless sum(increase(irisdex_requests_total{action="job_chunk", failed="false"}[10m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Jobs are waiting, and no worker gets anything done."}
      - alert: IrisdexRolloutsStuck
        expr: max(irisdex_queued_rollouts) > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "A retraining or a change of recipe is waiting for a trainer."}
      - alert: IrisdexIndexBehind
        expr: min_over_time(irisdex_index_lag_revisions[5m]) > 1000
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "A matcher cannot keep up with the writes."}
      - alert: IrisdexErasedImagesLinger
        expr: min_over_time(irisdex_loose_blobs[15m]) > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Images that nobody owns have not been deleted."}
      - alert: IrisdexBackupOld
        expr: time() - max(irisdex_last_backup_timestamp_seconds) > 2 * 86400
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "There has been no backup for {{ $value | humanizeDuration }}."}
