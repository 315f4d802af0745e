apiVersion: 1
providers:
  - name: Abreast
    type: file
    options:
      path: /etc/grafana/dashboards
