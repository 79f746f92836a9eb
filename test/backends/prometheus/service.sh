# Prometheus, scraping the hosts `one` and `two` every second. The tests start and stop their node exporters.
DEBIAN+=(prometheus prometheus-node-exporter curl chromium)

start() {
  cat >"$DIR/prometheus.yml" <<END
global: { scrape_interval: 1s }
scrape_configs:
  - job_name: node
    static_configs:
      - { targets: ['127.0.0.1:19101'], labels: { host: one } }
      - { targets: ['127.0.0.1:19102'], labels: { host: two } }
END
  daemon prometheus prometheus --config.file="$DIR/prometheus.yml" --storage.tsdb.path="$DIR/tsdb" \
    --web.listen-address=127.0.0.1:19090
  export MAPEK_TEST_PROMETHEUS=http://127.0.0.1:19090
  await curl -f "$MAPEK_TEST_PROMETHEUS/-/ready"
}
