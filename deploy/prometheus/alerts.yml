groups:
  - name: abreast
    rules:
      - alert: AbreastUnavailable
        expr: absent(abreast_ready == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No replica is ready, so nothing is being translated.

      - alert: AbreastReplicaDown
        expr: up{job="abreast"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: AbreastReplicaNotReady
        expr: abreast_ready == 0
        for: 1m # Longer than a drain.
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers but takes no work. Read its log, and restart it."

      - alert: AbreastReplicaRestarting
        expr: changes(abreast_process_start_time_seconds[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes."

      - alert: AbreastWordsLate
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (rate(abreast_word_latency_seconds_bucket[1m]))) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, the 95th percentile of word latency is over 500 ms."

      - alert: AbreastSpeechBehind
        expr: abreast_streams_behind > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep up with its speakers' sound. Add a replica."

      - alert: AbreastNearCapacity
        expr: sum(abreast_speakers) / sum(abreast_speaker_capacity and abreast_ready == 1) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Speakers take {{ $value | humanizePercentage }} of the capacity. Add a replica."

      - alert: AbreastRefusingWork
        expr: sum by (instance) (rate(abreast_errors_total{code=~"overloaded|unavailable"}[1m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps turning clients away."

      - alert: AbreastTalksNotStored
        expr: abreast_unstored_changes > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds talks in memory. Mend the database before any restart."

      - alert: AbreastLanguageModelDown
        expr: avg_over_time(abreast_llm_up[1m]) < 0.5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} translates without {{ $labels.model }}. Its log says why."

      - alert: AbreastLanguageModelFailing
        expr: |
          sum by (instance) (rate(abreast_llm_fallbacks_total[5m])) * 60 > 2
          unless on (instance) avg_over_time(abreast_llm_up[1m]) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, segments keep going without the language model."

      - alert: AbreastInternalErrors
        expr: sum by (instance) (increase(abreast_errors_total{code="internal_error"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A stream or request failed on {{ $labels.instance }}. Its log has the cause."
