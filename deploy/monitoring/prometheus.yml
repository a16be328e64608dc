global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: irisdex
    static_configs:
      - targets:
          - gateway:9100
          - ingest:9100
          - segmentation:9100
          - localization:9100
          - encoding:9100
          - matching:9100
          - worker:9100
          - trainer:9100
          - models:9100
    relabel_configs:
      - {source_labels: [__address__], regex: "([a-z]+).*", target_label: service}
