# Scrapes servers that were started with --http. The inferences of a whole farm are then:
#   sum(gatord_delta_total{counter="Inferences run"})
scrape_configs:
  - job_name: gatord-mock
    scrape_interval: 5s
    # For servers that are not on loopback:
    # authorization:
    #   credentials_file: /etc/prometheus/gatord-mock.token
    static_configs:
      - targets: ["127.0.0.1:4243"]
